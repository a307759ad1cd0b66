#include "kernels/cuda/bias.hpp"

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"

namespace vqood::kernels::cuda {
namespace {

/// A thread finishes one pack, which no other thread touches, so it can be written back in place.
template <class Real>
__global__ void finish(const View result, const View bias, const Epilogue epilogue) {
  for (const std::int64_t index : thread_items(result.shape.size() / Real::width)) {
    const Place place = place_of<Real>(index, result.shape.c);
    auto value = Real::load(result, place.offset);
    if (bias) value = value + Real::Floats::load(bias, place.channel);
    Real::store(result, place.offset, apply_epilogue<Real>(epilogue, place.offset, value));
  }
}

}  // namespace

void finish_in_place(const View& result, const View& bias, const Epilogue& epilogue,
                     const Context& context) {
  const Queue queue(context, nullptr);
  const std::int64_t size = result.shape.size();
  with_packs(result.dtype, bias ? result.shape.c : size, [&]<class Real>(Real) {
    queue.launch_threads(finish<Real>, size / Real::width, result, bias, epilogue);
  });
}

}  // namespace vqood::kernels::cuda
