#include "engine/cuda/conv_tuner.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/cuda/samples.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace vqood::gpu {
namespace {

/// A convolution on random operands of its own.
class Rehearsal {
 public:
  Rehearsal(const Convolution& conv, Stream& stream, cudnnHandle_t handle,
            const kernels::cuda::Context& context)
      : conv_(conv), stream_(stream), handle_(handle), context_(context) {
    for (View* view : {&conv_.x, &conv_.y, &conv_.bias, &conv_.epilogue.addend}) {
      if (*view) replace(*view, 1);
    }
    // Products of the bias's size, or a lost bias would not show.
    const Shape& weight = conv.weight.shape;
    replace(conv_.weight, 1 / std::sqrt(static_cast<float>(weight.slice_pixels() * weight.c)));
  }

  /// Both ends of the result: for a large batch, its first and last slices.
  std::vector<float> result(const ConvPlan& plan) {
    constexpr std::size_t most_bytes = std::size_t{4} << 20U;
    const View& output = conv_.output();
    stream_.fill(output.data, 0xff, output.bytes());  // NaN
    bind(plan)();
    const std::size_t part = std::min(output.bytes(), most_bytes);
    std::vector<std::byte> ends(2 * part);
    stream_.copy(ends.data(), output.data, part);
    stream_.copy(&ends[part], output.as<std::byte>() + output.bytes() - part, part);
    return decode(ends, output.dtype);
  }

  /// As a graph, since that is how it will run.
  double seconds(const ConvPlan& plan) {
    constexpr std::size_t repeats = 3;
    const Work work = bind(plan);
    work();
    const Graph graph = stream_.capture(work);
    return std::ranges::min(
        stream_.time(std::vector<Work>(repeats, [&] { stream_.launch(graph); })));
  }

  /// It is good until the next plan is bound.
  Work bind(const ConvPlan& plan) {
    workspace_.reset();
    workspace_ = stream_.allocate(plan.workspace_bytes(conv_));
    return [this, &plan] { plan.launch(conv_, handle_, context_, workspace_.get()); };
  }

 private:
  void replace(View& view, float deviation) {
    // A prime, so that it lines up with no axis.
    constexpr std::int64_t period = 16381;
    std::vector<float> values(std::min(period, view.shape.size()));
    for (float& value : values) value = random_.normal(0, deviation);
    const std::vector<std::byte> pattern = encode(values, view.dtype);
    std::byte* data = operands_.emplace_back(stream_.allocate(view.bytes())).get();
    stream_.copy(data, pattern.data(), pattern.size());
    for (std::size_t done = pattern.size(); done < view.bytes(); done *= 2) {
      stream_.copy(data + done, data, std::min(done, view.bytes() - done));
    }
    view.data = data;
  }

  Convolution conv_;
  Stream& stream_;
  cudnnHandle_t handle_;
  kernels::cuda::Context context_;
  Random random_{0};
  std::vector<Buffer> operands_;
  Buffer workspace_;
};

/// The indices of the plans that run, fastest first. The plain plan must be one of them.
std::vector<std::size_t> by_speed(const std::vector<ConvPlan>& plans, Rehearsal& rehearsal) {
  std::vector<double> seconds(plans.size());
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    try {
      seconds[i] = rehearsal.seconds(plans[i]);
      order.push_back(i);
    } catch (const Error& error) {
      if (i == 0) throw;
      spdlog::debug("{}", error.what());
    }
  }
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return seconds[i]; });
  return order;
}

std::size_t fastest_that_agrees(const Convolution& conv, const std::vector<ConvPlan>& plans,
                                Rehearsal& rehearsal) {
  // In f32, it must allow for a weight gradient that sums millions of terms in another order.
  const double tolerance = conv.real() == DType::bf16 ? 0x1p-5 : 1e-3;
  std::vector<float> plain;
  for (const std::size_t i : by_speed(plans, rehearsal)) {
    if (i == 0) break;
    if (plain.empty()) plain = rehearsal.result(plans[0]);
    const double error = discrepancy(rehearsal.result(plans[i]), plain);
    if (error <= tolerance) return i;
    spdlog::warn("A {} plan for the {} is off by {:.1e} from the plain one, and is not used.",
                 plans[i].fused() ? "fused" : "faster", conv.text(), error);
  }
  return 0;
}

}  // namespace

ConvPlan ConvTuner::plan_for(const Convolution& conv) {
  const std::string key = conv.text();
  if (!chosen_.contains(key)) chosen_.emplace(key, choose(conv));
  return chosen_.at(key);
}

bool ConvTuner::stop_tuning() {
  chosen_.clear();
  return std::exchange(tuning_, false);
}

ConvPlan ConvTuner::choose(const Convolution& conv) {
  const std::vector<ConvPlan> plans = candidate_plans(conv, target_of(handle_));
  Rehearsal rehearsal(conv, stream_, handle_, context_);
  // Timings vary and plans round differently: only a remembered choice lets a run be repeated.
  std::size_t choice = tuning_ ? memo_.recall(conv.text()).value_or(plans.size()) : 0;
  if (choice < plans.size()) {
    rehearsal.bind(plans[choice])();
  } else {
    choice = fastest_that_agrees(conv, plans, rehearsal);
    memo_.remember(conv.text(), choice);
  }
  stream_.wait();
  return plans[choice];
}

}  // namespace vqood::gpu
