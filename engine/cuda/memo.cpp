#include "engine/cuda/memo.hpp"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/error.hpp"
#include "support/files.hpp"

namespace vqood::gpu {
namespace {

namespace fs = std::filesystem;

fs::path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return fs::path(cache) / "vqood";
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache" / "vqood" : fs::path();
}

/// Changes whenever the program is linked anew.
std::string build_stamp() {
  const fs::path program = "/proc/self/exe";
  std::error_code ignored;
  return fmt::format("{} {}", fs::file_size(program, ignored),
                     fs::last_write_time(program, ignored).time_since_epoch().count());
}

}  // namespace

Memo::Memo(std::string_view setup) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return;
  const std::size_t hash = std::hash<std::string>{}(fmt::format("{} {}", setup, build_stamp()));
  file_ = folder / fmt::format("gpu-{:016x}.json", hash);
  try {
    nlohmann::json::parse(std::ifstream(file_)).get_to(entries_);
  } catch (const std::exception&) {
    entries_.clear();
  }
}

std::optional<std::size_t> Memo::recall(const std::string& key) const {
  const auto entry = entries_.find(key);
  return entry == entries_.end() ? std::nullopt : std::optional(entry->second);
}

void Memo::remember(const std::string& key, std::size_t value) {
  entries_[key] = value;
  if (file_.empty()) return;
  try {
    PendingFile file(file_);
    file.append(nlohmann::json(entries_).dump(1));
    file.commit();
  } catch (const Error& error) {
    spdlog::debug("{}", error.what());
  }
}

}  // namespace vqood::gpu
