#include "tests/cuda/emulator/emulated_device.hpp"

#include <cstring>
#include <vector>

#include "support/error.hpp"
#include "tests/cuda/emulator/memory.hpp"

namespace vqood::emulator {
namespace {

namespace cuda = kernels::cuda;

std::size_t shared_limit(cuda::SearchKernel search) {
  return std::size_t{1024} * (search == cuda::SearchKernel::group_mma ? 227 : 99);
}

class EmulatedCalls final : public Executable {
 public:
  EmulatedCalls(std::span<const kernels::Call> calls, const cuda::Context& context)
      : calls_(calls.begin(), calls.end()), context_(context) {}

  /// Each call gets a fresh workspace, of just the size that it asks for.
  void run() override {
    for (const kernels::Call& call : calls_) {
      const Buffer workspace = allocate_exactly(cuda::workspace_bytes(call, context_), poison);
      cuda::launch(call, context_, workspace.get());
    }
  }

  std::vector<double> profile() override { fail("The emulator says nothing about a GPU's time."); }

 private:
  std::vector<kernels::Call> calls_;
  cuda::Context context_;
};

}  // namespace

EmulatedDevice::EmulatedDevice(Order order, cuda::SearchKernel search, int multiprocessors)
    : stream_(order, shared_limit(search)),
      context_{&stream_, multiprocessors, shared_limit(search), search},
      description_(fmt::format("Emulated GPU (order {}, search kernel {}, {} multiprocessors)",
                               fmt::underlying(order), fmt::underlying(search), multiprocessors)) {}

Buffer EmulatedDevice::allocate(std::size_t bytes) {
  return allocate_exactly(bytes, std::byte{0});
}

void EmulatedDevice::copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

std::unique_ptr<Executable> EmulatedDevice::prepare(std::span<const kernels::Call> calls) {
  return std::make_unique<EmulatedCalls>(calls, context_);
}

}  // namespace vqood::emulator
