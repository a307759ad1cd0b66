#include "support/files.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "support/error.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

std::string last_system_error() {
  return std::generic_category().message(errno);
}

}  // namespace

void require_input_file(const fs::path& path, std::string_view what) {
  const std::string name = path.string();
  if (::access(path.c_str(), R_OK) != 0) {
    if (errno == ENOENT) fail("{}: no such file. Check the path of the {}.", name, what);
    fail("{}: cannot read the {}: {}. Check its path and permissions.", name, what,
         last_system_error());
  }
  require(!fs::is_directory(path), "{}: this is a folder. Name the {} itself.", name, what);
  require(fs::is_regular_file(path), "{}: this is no ordinary file. Save the {} to disk first.",
          name, what);
  require(fs::file_size(path) > 0, "{}: the file is empty. Write or copy the {} again.", name,
          what);
}

PendingFile::PendingFile(fs::path destination)
    : destination_(std::move(destination)),
      temporary_(fmt::format("{}.{}.partial", destination_.string(), ::getpid())) {
  std::error_code error;
  const fs::file_status existing = fs::status(destination_, error);
  require(destination_.has_filename() && (!fs::exists(existing) || fs::is_regular_file(existing)),
          "{}: this is a folder or a device. Name a file to write.", destination_.string());
  if (destination_.has_parent_path()) {
    fs::create_directories(destination_.parent_path(), error);
    require(!error, "{}: cannot create the folder: {}. Choose another place for the output.",
            destination_.parent_path().string(), error.message());
  }
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  check(descriptor_ >= 0);
}

PendingFile::~PendingFile() {
  ::close(descriptor_);
  if (!keep_) ::unlink(temporary_.c_str());
}

void PendingFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    check(written >= 0);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void PendingFile::commit() {
  check(::fsync(descriptor_) == 0);
  if (fs::exists(destination_)) set_earlier_aside();
  check(std::rename(temporary_.c_str(), destination_.c_str()) == 0);
}

void PendingFile::set_earlier_aside() const {
  std::string aside;
  for (int number = 1; aside.empty() || fs::exists(fs::symlink_status(aside)); ++number) {
    aside = fmt::format("{}.~{}~", destination_.string(), number);
  }
  check(std::rename(destination_.c_str(), aside.c_str()) == 0);
  spdlog::info("The earlier {} is kept as {}.", destination_.filename().string(), aside);
}

void PendingFile::check(bool succeeded) const {
  if (succeeded) return;
  fail("{}: cannot write: {}. Free some space or choose another place for the output.",
       destination_.string(), last_system_error());
}

}  // namespace vqood
