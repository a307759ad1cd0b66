#include "engine/cpu/cpu_device.hpp"

#include <fmt/format.h>
#include <omp.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <new>

#include "kernels/cpu/convolution.hpp"
#include "kernels/cpu/kernels.hpp"

namespace vqood {

namespace {

namespace cpu = kernels::cpu;

/// Straight from the system, so that pages are zeroed, and paid for, only when they are touched.
Buffer allocate_pages(std::size_t bytes) {
  bytes = std::max<std::size_t>(bytes, 1);
  void* pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  ::madvise(pages, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(pages), [bytes](std::byte* data) { ::munmap(data, bytes); }};
}

template <class Call>
cpu::PreparedCall prepare_call(const Call& call) {
  if constexpr (requires { cpu::prepare(call); }) {
    return cpu::prepare(call);
  } else if constexpr (requires { cpu::workspace_bytes(call); }) {
    return {cpu::workspace_bytes(call), [call](std::byte* space) { cpu::run(call, space); }};
  } else {
    return {0, [call](std::byte*) { cpu::run(call); }};
  }
}

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(std::span<const kernels::Call> calls) {
    std::size_t workspace_bytes = 0;
    for (const kernels::Call& call : calls) {
      steps_.push_back(std::visit([](const auto& typed) { return prepare_call(typed); }, call));
      workspace_bytes = std::max(workspace_bytes, steps_.back().workspace_bytes);
    }
    workspace_ = allocate_pages(workspace_bytes);
  }

  void run() override {
    for (const cpu::PreparedCall& step : steps_) step.run(workspace_.get());
  }

  std::vector<double> profile() override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds;
    for (const cpu::PreparedCall& step : steps_) {
      const Clock::time_point start = Clock::now();
      step.run(workspace_.get());
      seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    return seconds;
  }

 private:
  std::vector<cpu::PreparedCall> steps_;
  Buffer workspace_;
};

class CpuDevice final : public Device {
 public:
  [[nodiscard]] std::string description() const override {
    const int threads = omp_get_max_threads();
    return fmt::format("CPU ({} thread{}, {})", threads, threads == 1 ? "" : "s",
                       cpu::instruction_set());
  }
  [[nodiscard]] bool supports_bf16() const override { return cpu::has_bf16_instructions(); }
  // Enough to share out evenly, and small enough that a layer's output is still in cache when the
  // next one reads it.
  [[nodiscard]] std::size_t efficient_batch_pixels() const override {
    return std::size_t{65536} * omp_get_max_threads();
  }

  Buffer allocate(std::size_t bytes) override { return allocate_pages(bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  std::unique_ptr<Executable> prepare(std::span<const kernels::Call> calls) override {
    return std::make_unique<CpuExecutable>(calls);
  }
};

}  // namespace

std::unique_ptr<Device> open_cpu_device(int threads) {
  cpu::choose_instruction_set();
  if (threads > 0) omp_set_num_threads(threads);
  return std::make_unique<CpuDevice>();
}

}  // namespace vqood
