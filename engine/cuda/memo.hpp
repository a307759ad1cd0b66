#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace vqood::gpu {

/// What earlier runs found out. It only saves time: a file that cannot be read or written is as
/// good as none.
class Memo {
 public:
  /// One that no other process sees.
  Memo() = default;
  /// The one in the user's cache folder for this program on the setup described.
  explicit Memo(std::string_view setup);

  [[nodiscard]] std::optional<std::size_t> recall(const std::string& key) const;
  void remember(const std::string& key, std::size_t value);

 private:
  std::filesystem::path file_;
  std::map<std::string, std::size_t> entries_;
};

}  // namespace vqood::gpu
