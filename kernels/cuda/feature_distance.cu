// The masked distance between two sets of feature maps. The maps of all feature blocks are cut into
// runs of 32 pixels and numbered through, so that one launch covers them whatever their sizes.

#include <array>
#include <numeric>

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"
#include "kernels/scalar_math.hpp"

namespace vqood::kernels::cuda {
namespace {

VQOOD_HOST_DEVICE std::int64_t runs_per_slice(const FeatureBlock& block) {
  return ceil_div(block.mask.shape.slice_pixels(), warp_threads);
}

struct RunNumbers {
  /// The number of each feature block's first run.
  std::array<std::int64_t, max_feature_blocks> first{};
  std::int64_t count = 0;

  explicit RunNumbers(const FeatureBlocks& operands) {
    for (int i = 0; i < operands.count; ++i) {
      first[i] = count;
      count += operands.blocks[i].mask.shape.n * runs_per_slice(operands.blocks[i]);
    }
  }
};

/// A run, as the warp that takes it sees it. Each lane reads the mask of one pixel for all.
template <class Real>
class Run {
 public:
  __device__ Run(const FeatureBlocks& operands, const RunNumbers& numbers, std::int64_t number) {
    while (block_ + 1 < operands.count && number >= numbers.first[block_ + 1]) ++block_;
    const FeatureBlock& block = operands.blocks[block_];
    const std::int64_t slice_pixels = block.mask.shape.slice_pixels();
    const std::int64_t within = number - numbers.first[block_];
    slice_ = within / runs_per_slice(block);
    const std::int64_t start = within % runs_per_slice(block) * warp_threads;
    const std::int64_t pixel = slice_ * slice_pixels + start;
    pixels_ = static_cast<int>(lesser(slice_pixels - start, warp_threads));
    mask_ = ballot(lane_index() < pixels_ && block.mask.as<float>()[pixel + lane_index()] != 0);
    packs_per_pixel_ = block.features.shape.c / Real::width;
    offset_ = pixel * block.features.shape.c;
  }

  [[nodiscard]] __device__ int block() const { return block_; }
  [[nodiscard]] __device__ std::int64_t slice() const { return slice_; }
  [[nodiscard]] __device__ bool any_masked() const { return mask_ != 0; }

  /// Calls visit(offset, masked) for this lane's packs; the warp's lie side by side.
  template <class Visit>
  __device__ void for_each_pack(Visit visit) const {
    for (int pack = lane_index(); pack < pixels_ * packs_per_pixel_; pack += warp_threads) {
      visit(offset_ + std::int64_t{pack} * Real::width,
            ((mask_ >> (pack / packs_per_pixel_)) & 1U) != 0);
    }
  }

 private:
  int block_ = 0;
  std::int64_t slice_ = 0;
  std::int64_t offset_ = 0;
  int pixels_ = 0;
  int packs_per_pixel_ = 0;
  std::uint32_t mask_ = 0;
};

template <class Real>
__device__ Real::Pack difference(const FeatureBlock& block, std::int64_t offset) {
  return Real::load(block.features, offset) - Real::load(block.reference, offset);
}

/// A warp adds up the squared differences of a run's masked pixels. Most runs have none, and cost
/// one load.
template <class Real>
__global__ void distance_parts(const __grid_constant__ FeatureBlocks operands,
                               const __grid_constant__ RunNumbers numbers, float* parts) {
  for (const std::int64_t number : warp_items(numbers.count)) {
    const Run<Real> run(operands, numbers, number);
    float sum = 0;
    if (run.any_masked()) {
      run.for_each_pack([&](std::int64_t offset, bool masked) {
        if (!masked) return;
        const auto gap = difference<Real>(operands.blocks[run.block()], offset);
        sum = add_dot(sum, gap, gap);
      });
      sum = sum_lanes(sum);
    }
    if (lane_index() == 0) parts[number] = sum;
  }
}

using SliceNorms = std::array<float, max_feature_blocks>;

/// A thread block takes a slice, and each of its warps the norm of one feature block.
__global__ void distance_finish(const __grid_constant__ FeatureDistance call,
                                const __grid_constant__ RunNumbers numbers, const float* parts) {
  auto& norms = shared<SliceNorms>();
  const std::int64_t slice = blockIdx.x;
  const int block = warp_index();
  const std::int64_t runs = runs_per_slice(call.operands.blocks[block]);
  const double sum = total_of_parts(parts + numbers.first[block] + slice * runs, runs);
  if (lane_index() == 0) {
    norms[block] = std::sqrt(static_cast<float>(sum));
    call.norms.as<float>()[slice * call.operands.count + block] = norms[block];
  }
  sync_block();
  if (thread_index() != 0) return;
  float total = 0;
  for (int i = 0; i < call.operands.count; ++i) total += norms[i];
  call.total.as<float>()[slice] = total;
}

/// A warp writes a run's gradient: scaled differences where it is masked, and zeros elsewhere.
template <class Real>
__global__ void distance_grad(const __grid_constant__ FeatureDistanceGrad call,
                              const __grid_constant__ RunNumbers numbers) {
  for (const std::int64_t number : warp_items(numbers.count)) {
    const Run<Real> run(call.operands, numbers, number);
    const float norm = call.norms.as<float>()[run.slice() * call.operands.count + run.block()];
    const float scale = over_norm(call.dtotal.as<float>()[run.slice()], norm);
    run.for_each_pack([&](std::int64_t offset, bool masked) {
      typename Real::Pack gradient;
      if (masked) gradient = scale * difference<Real>(call.operands.blocks[run.block()], offset);
      Real::store(call.dfeatures[run.block()], offset, gradient);
    });
  }
}

/// Calls `function` with packs that suit every feature block.
template <class Function>
void with_feature_packs(const FeatureBlocks& operands, Function function) {
  int run = 0;
  for (int i = 0; i < operands.count; ++i) run = std::gcd(run, operands.blocks[i].features.shape.c);
  with_packs(operands.blocks[0].features.dtype, run, function);
}

}  // namespace

void enqueue(const FeatureDistance& call, Queue& queue) {
  const RunNumbers numbers(call.operands);
  auto* parts = queue.scratch<float>(numbers.count);
  with_feature_packs(call.operands, [&]<class Real>(Real) {
    queue.launch_warps(distance_parts<Real>, numbers.count, call.operands, numbers, parts);
  });
  const Grid slices{.blocks = call.total.shape.n,
                    .threads = call.operands.count * warp_threads,
                    .shared_bytes = sizeof(SliceNorms)};
  queue.launch(distance_finish, slices, call, numbers, parts);
}

void enqueue(const FeatureDistanceGrad& call, Queue& queue) {
  const RunNumbers numbers(call.operands);
  with_feature_packs(call.operands, [&]<class Real>(Real) {
    queue.launch_warps(distance_grad<Real>, numbers.count, call, numbers);
  });
}

}  // namespace vqood::kernels::cuda
