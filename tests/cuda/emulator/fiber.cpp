// swapcontext makes a system call, and the tests switch some hundred million times. So a context
// only starts a fiber, and the compiler's bare setjmp and longjmp do the rest.

#include "tests/cuda/emulator/fiber.hpp"

#include <sanitizer/asan_interface.h>

#include <utility>

/// Otherwise ASan gives each of a thousand fibers a second, far larger stack.
extern "C" const char* __asan_default_options() {
  return "detect_stack_use_after_return=0";
}

namespace vqood::emulator {
namespace {

// No power of two, so that the stacks' tops do not compete for the same cache sets.
constexpr std::size_t stack_bytes = 100'000;

Fiber* entering = nullptr;

/// The builtin may not be in the same function as its setjmp.
[[gnu::noinline]] void jump(void** registers) {
  __builtin_longjmp(registers, 1);
}

}  // namespace

Fiber::Fiber(std::function<void()> body)
    : body_(std::move(body)), stack_(std::make_unique_for_overwrite<std::byte[]>(stack_bytes)) {
  getcontext(&start_);
  start_.uc_stack = {.ss_sp = stack_.get(), .ss_size = stack_bytes};
  makecontext(&start_, enter, 0);
}

void Fiber::enter() {
  __sanitizer_finish_switch_fiber(nullptr, &entering->caller_stack_,
                                  &entering->caller_stack_bytes_);
  entering->body_();
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, stack_.get(), stack_bytes);
  if (__builtin_setjmp(caller_.data()) == 0) {
    if (started_) jump(own_.data());
    started_ = true;
    entering = this;
    setcontext(&start_);
  }
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, caller_stack_, caller_stack_bytes_);
  if (__builtin_setjmp(own_.data()) == 0) jump(caller_.data());
  __sanitizer_finish_switch_fiber(fake_stack, &caller_stack_, &caller_stack_bytes_);
}

}  // namespace vqood::emulator
