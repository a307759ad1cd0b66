#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace vqood {

/// Fails, naming the cause, unless `path` is a readable file with something in it. `what` says what
/// it should be: "cohort file", say.
void require_input_file(const std::filesystem::path& path, std::string_view what);

/// Renames a file or a folder, if there is one, to NAME.~1~, NAME.~2~ and so on.
void set_aside(const std::filesystem::path& path);

/// How many processes may write an output at once. Where a LockFile makes it one, the temporary
/// name is always the same, so that a process that is killed leaves nothing that the next does not
/// reuse; and an earlier file with the same bytes is not kept, so that the next may commit it
/// again.
enum class Writers : std::uint8_t { many, one };

/// An output that takes the place of `destination` only once it is whole. It is written under a
/// temporary name beside it, which the constructor creates, so that a place that cannot be written
/// is found before the work is done. Without commit() the destination stays as it was.
/// With it, a file that was there is set aside.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path destination, Writers writers = Writers::many);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Where to write, for libraries that open files themselves.
  [[nodiscard]] const std::filesystem::path& temporary_path() const { return temporary_; }
  void append(std::string_view bytes);
  /// When it returns, the file is on the disk under its name.
  void commit();
  /// Likewise, but the earlier file goes, in the same instant.
  void overwrite();
  /// Without commit(), what was written stays under the temporary name.
  void keep_on_failure() { keep_ = true; }

 private:
  void move_into_place() const;
  void check(bool succeeded) const;

  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  Writers writers_;
  int descriptor_ = -1;
  bool keep_ = false;
};

/// An empty file that one process at a time can hold. The hold ends with the process, however it
/// ends, so one that is left behind stops nobody.
class LockFile {
 public:
  /// Fails if another process holds it.
  explicit LockFile(std::filesystem::path path);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace vqood
