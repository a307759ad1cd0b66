#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>

namespace vqood::emulator {

/// A function with a stack of its own, which can stop half way and go on later.
class Fiber {
 public:
  /// The body must neither return nor throw.
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Runs the body until it next suspends.
  void resume();
  void suspend();

 private:
  using Registers = std::array<void*, 5>;

  static void enter();

  std::function<void()> body_;
  std::unique_ptr<std::byte[]> stack_;
  bool started_ = false;
  ucontext_t start_{};
  Registers own_{};
  Registers caller_{};
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_bytes_ = 0;
};

}  // namespace vqood::emulator
