#include "imaging/studies/input_files.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "support/error.hpp"

namespace vqood {

namespace fs = std::filesystem;

std::vector<std::string> FileLister::list(const fs::path& input) {
  constexpr std::size_t most_files = 20'000'000;
  std::error_code error;
  require(fs::exists(input, error), "{}: no such file or folder. Check the path.", input.string());
  if (!fs::is_directory(input)) {
    // A link keeps its own name, which says what the file is.
    return {fs::canonical(fs::absolute(input).parent_path()) / input.filename()};
  }
  std::vector<std::string> files;
  std::vector<fs::path> folders{fs::canonical(input)};
  while (!folders.empty()) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    if (!seen_.insert(fs::canonical(folder, error)).second) continue;
    const fs::directory_iterator entries(folder, error);
    if (error) spdlog::warn("{} is passed over: {}.", folder.string(), error.message());
    for (const fs::directory_entry& entry : entries) {
      if (entry.path().filename().native().starts_with('.')) continue;
      if (entry.is_directory(error)) folders.push_back(entry.path());
      if (entry.is_regular_file(error)) files.push_back(entry.path());
      require(files.size() <= most_files, "{}: it holds over {} files. Name a part of it.",
              input.string(), most_files);
    }
  }
  std::ranges::sort(files);
  return files;
}

bool FileLister::has_seen(const fs::path& folder) const {
  std::error_code error;
  return seen_.contains(fs::canonical(folder, error));
}

}  // namespace vqood
