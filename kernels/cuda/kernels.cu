#include "kernels/cuda/kernels.hpp"

#include <variant>

#include "kernels/cuda/queue.cuh"
#include "support/error.hpp"

namespace vqood::kernels::cuda {
namespace {

void enqueue_any(const Call& call, Queue& queue) {
  std::visit(
      [&](const auto& operands) {
        if constexpr (requires { enqueue(operands, queue); }) {
          enqueue(operands, queue);
        } else {
          fail("A convolution has no hand-written CUDA kernel: give it to cuDNN.");
        }
      },
      call);
}

}  // namespace

std::size_t workspace_bytes(const Call& call, const Context& context) {
  Queue queue = Queue::rehearsal(context);
  enqueue_any(call, queue);
  return queue.workspace_used();
}

void launch(const Call& call, const Context& context, std::byte* workspace) {
  Queue queue(context, workspace);
  enqueue_any(call, queue);
}

}  // namespace vqood::kernels::cuda
