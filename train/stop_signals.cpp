#include "train/stop_signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>
#include <utility>

namespace vqood {

namespace {

using namespace std::string_view_literals;

std::atomic<bool> work_is_unsaved;
std::atomic<bool> stop_is_requested;
std::atomic<const char*> lock_to_remove;

void on_signal(int number) {
  const bool insists = stop_is_requested.exchange(true) && number == SIGINT;
  if (work_is_unsaved && !insists) return;
  ::unlink(lock_to_remove);
  for (const std::string_view text : {"\nStopped. "sv, how_to_go_on, "\n"sv}) {
    [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size());
  }
  // A handler can neither throw nor unwind.
  ::_exit(1);
}

void handle_with(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, handler);
}

}  // namespace

StopSignals::StopSignals(std::filesystem::path lock) : lock_(std::move(lock)) {
  lock_to_remove = lock_.c_str();
  stop_is_requested = false;
  handle_with(on_signal);
}

StopSignals::~StopSignals() {
  handle_with(SIG_DFL);
}

UnsavedWork::UnsavedWork() {
  work_is_unsaved = true;
}

UnsavedWork::~UnsavedWork() {
  work_is_unsaved = false;
}

bool stop_was_requested() {
  return stop_is_requested;
}

void heed_stop_request() {
  if (stop_is_requested) throw StopRequest();
}

}  // namespace vqood
