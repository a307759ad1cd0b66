#pragma once

#include <map>
#include <string>
#include <string_view>

namespace vqood {

/// Turns cases' ids into file names that stay in their folder and do not overwrite each other.
class FileNames {
 public:
  /// A name that was given before, in any letter case, gets ~2, ~3 and so on.
  std::string next(std::string_view id);

 private:
  std::map<std::string, int> uses_;
};

}  // namespace vqood
