#pragma once

#include <string>
#include <string_view>

namespace vqood {

/// A file's bytes, of which only those that are looked at are read from the disk.
class MappedFile {
 public:
  /// Messages call the file `name`.
  MappedFile(const std::string& path, std::string_view name);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return {data_, size_}; }

 private:
  char* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace vqood
