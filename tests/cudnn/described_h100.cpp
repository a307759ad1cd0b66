#include "tests/cudnn/described_h100.hpp"

#include <algorithm>

#include "tests/cudnn/h100_target.hpp"

namespace vqood::testing {

std::size_t workspace_on_h100(std::span<const kernels::Call> calls) {
  const kernels::cuda::Context context{.multiprocessors = 132,
                                       .shared_bytes_per_block = 232448,
                                       .search = kernels::cuda::SearchKernel::group_mma};
  std::size_t most = 0;
  for (const kernels::Call& call : calls) {
    if (const auto conv = gpu::Convolution::of(call)) {
      for (const gpu::ConvPlan& plan : gpu::candidate_plans(*conv, h100_target())) {
        most = std::max(most, plan.workspace_bytes(*conv));
      }
    } else {
      most = std::max(most, kernels::cuda::workspace_bytes(call, context));
    }
  }
  return most;
}

}  // namespace vqood::testing
