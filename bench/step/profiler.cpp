#include "bench/step/profiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "kernels/operands.hpp"

namespace vqood {

namespace {

using namespace kernels;

/// A product costs a multiply and an add for each weight, at each pixel of its coarser side.
double product_flops(const View& weight, const View& coarse) {
  return 2.0 * static_cast<double>(weight.shape.size() * coarse.shape.pixels());
}

double flops_of(const Call& call) {
  if (const auto* c = std::get_if<Conv>(&call)) return product_flops(c->weight, c->result);
  if (const auto* c = std::get_if<ConvTranspose>(&call)) return product_flops(c->weight, c->source);
  if (const auto* c = std::get_if<ConvWeightGrad>(&call)) return product_flops(c->dweight, c->dy);
  if (const auto* c = std::get_if<NearestCodes>(&call)) return product_flops(c->codebook, c->z);
  return 0;
}

double bytes_of(const Call& call) {
  std::size_t bytes = 0;
  for (const View& view : reads_of(call)) bytes += view.bytes();
  for (const View& view : writes_of(call)) bytes += view.bytes();
  return static_cast<double>(bytes);
}

/// The call's name, and the shapes of its first two operands and of its first result.
std::string label_of(const Call& call) {
  const auto shape = [](const View& view) {
    return fmt::format(" {}x{}x{}x{}", view.shape.n, view.shape.h, view.shape.w, view.shape.c);
  };
  std::string label(name_of(call));
  const std::vector<View> reads = reads_of(call);
  for (const View& view : std::span(reads).first(std::min<std::size_t>(reads.size(), 2))) {
    label += shape(view);
  }
  return label + " ->" + shape(writes_of(call).front());
}

class ProfilingExecutable final : public Executable {
 public:
  ProfilingExecutable(std::unique_ptr<Executable> executable, std::span<const Call> calls,
                      std::map<std::string, CallProfile>& by_call)
      : executable_(std::move(executable)), by_call_(&by_call) {
    for (const Call& call : calls)
      costs_.push_back({label_of(call), flops_of(call), bytes_of(call)});
  }

  void run() override { profile(); }

  std::vector<double> profile() override {
    std::vector<double> seconds = executable_->profile();
    for (std::size_t i = 0; i < costs_.size(); ++i) {
      CallProfile& total = (*by_call_)[costs_[i].label];
      total.seconds += seconds[i];
      total.flops += costs_[i].flops;
      total.bytes += costs_[i].bytes;
    }
    return seconds;
  }

 private:
  struct Cost {
    std::string label;
    double flops = 0;
    double bytes = 0;
  };

  std::unique_ptr<Executable> executable_;
  std::map<std::string, CallProfile>* by_call_;
  std::vector<Cost> costs_;
};

}  // namespace

std::unique_ptr<Executable> ProfilingDevice::prepare(std::span<const Call> calls) {
  return std::make_unique<ProfilingExecutable>(device_->prepare(calls), calls, by_call_);
}

std::string ProfilingDevice::report(double slices, const Limits& limits) const {
  const auto floor_of = [&](const CallProfile& call) {
    return std::max(call.flops / limits.flop_per_second, call.bytes / limits.bytes_per_second);
  };
  std::vector<std::pair<std::string, CallProfile>> rows(by_call_.begin(), by_call_.end());
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.seconds; });
  CallProfile all;
  double all_floors = 0;
  for (const auto& [label, row] : rows) {
    all = {all.seconds + row.seconds, all.flops + row.flops, all.bytes + row.bytes};
    all_floors += floor_of(row);
  }
  const auto line = [&](const std::string& label, const CallProfile& row, double floor) {
    return fmt::format("{:8.3f} {:6.1f}% {:8.0f} {:7.1f} {:10.0f}%  {}\n",
                       1e3 * row.seconds / slices, 100 * row.seconds / all.seconds,
                       row.flops / row.seconds / 1e9, row.bytes / row.seconds / 1e9,
                       100 * floor / row.seconds, label);
  };
  std::string table = fmt::format(
      "Limits: {:.0f} GFLOP/s, {:.0f} GB/s. Winograd's method, or a cache, can beat a floor.\n"
      "ms/slice   share  GFLOP/s    GB/s  floor/time  call\n",
      limits.flop_per_second / 1e9, limits.bytes_per_second / 1e9);
  table += line("all", all, all_floors);
  for (const auto& [label, row] : rows) table += line(label, row, floor_of(row));
  return table;
}

}  // namespace vqood
