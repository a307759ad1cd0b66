#pragma once

#include <filesystem>
#include <string_view>

namespace vqood {

/// Fails, naming the cause, unless `path` is a readable file with something in it. `what` says what
/// it should be: "cohort file", say.
void require_input_file(const std::filesystem::path& path, std::string_view what);

/// An output that takes the place of `destination` only once it is whole. It is written under a
/// temporary name beside it, which the constructor creates, so that a place that cannot be written
/// is found before the work is done. Without commit() the destination stays as it was.
/// With it, a file that was there is kept as NAME.~1~, NAME.~2~ and so on.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path destination);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Where to write, for libraries that open files themselves.
  [[nodiscard]] const std::filesystem::path& temporary_path() const { return temporary_; }
  void append(std::string_view bytes);
  void commit();
  /// Without commit(), what was written stays under the temporary name.
  void keep_on_failure() { keep_ = true; }

 private:
  void set_earlier_aside() const;
  void check(bool succeeded) const;

  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  bool keep_ = false;
};

}  // namespace vqood
