#include "kernels/cpu/items.hpp"
#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/map_math.hpp"

namespace vqood::kernels::cpu {

namespace {

/// `source` gives the real type, and by its size the cost.
template <class Call>
void compute_items(const Call& call, std::int64_t count, const View& source) {
  // A division or an exponential costs about as much as touching this many numbers.
  constexpr std::int64_t element_cost = 16;
  with_real_type(source.dtype, [&]<class T>(T) {
    parallel_each(count, element_cost * source.shape.size() / count,
                  [&](std::int64_t item) { compute_item<T>(call, item); });
  });
}

}  // namespace

void run(const ScalePixels& call) {
  compute_items(call, call.y.shape.size(), call.x);
}

void run(const SubsampleTarget& call) {
  compute_items(call, call.coarse.shape.pixels(), call.coarse);
}

void run(const AddProbabilities& call) {
  compute_items(call, call.after.shape.pixels(), call.logits);
}

void run(const Entropy& call) {
  compute_items(call, call.entropy.shape.pixels(), call.probabilities);
}

void run(const SquaredLength& call) {
  compute_items(call, call.x.shape.pixels(), call.x);
}

void run(const PseudoHuber& call) {
  compute_items(call, call.squares.shape.pixels(), call.squares);
}

void run(const OutlierLoss& call) {
  compute_items(call, call.scores.shape.size(), call.scores);
}

void run(const MaskedMean& call) {
  const auto count = static_cast<int>(call.x.shape.slice_pixels());
  const Items pixels{std::views::iota(0, count)};
  parallel_each(call.x.shape.n, count, [&](std::int64_t slice) {
    call.means.as<float>()[slice] = masked_mean_slice(call, slice, pixels);
  });
}

}  // namespace vqood::kernels::cpu
