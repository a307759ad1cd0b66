#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace vqood {

/// Lists folders to any depth, through links, and none of them twice.
class FileLister {
 public:
  /// The files under `input`, or `input` itself if it is one, as sorted absolute paths. Hidden
  /// files and folders are passed over.
  std::vector<std::string> list(const std::filesystem::path& input);
  /// Whether a folder has been listed already.
  [[nodiscard]] bool has_seen(const std::filesystem::path& folder) const;

 private:
  std::set<std::string> seen_;
};

}  // namespace vqood
