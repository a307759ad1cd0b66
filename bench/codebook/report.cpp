#include "bench/codebook/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace vqood::bench {
namespace {

using Json = nlohmann::ordered_json;

/// A time, set against the roofline.
struct Rates {
  Rates(const Machine& machine, const Size& size, double seconds)
      : tflops(size.flop() / seconds / 1e12),
        gbps(size.bytes(machine.precision) / seconds / 1e9),
        multiply_share(tflops * 1e12 / machine.flop_per_second),
        memory_share(gbps * 1e9 / machine.bytes_per_second) {}

  [[nodiscard]] double share() const { return std::max(multiply_share, memory_share); }
  [[nodiscard]] const char* limit() const {
    return multiply_share < memory_share ? "memory" : "multiply";
  }

  double tflops;
  double gbps;
  double multiply_share;
  double memory_share;
};

const char* name_of(DType precision) {
  return precision == DType::bf16 ? "bf16" : "fp32";
}

Json describe(const Machine& machine, const Size& size, const Timing& timing) {
  const Rates rates(machine, size, timing.seconds);
  return {{"seconds", timing.seconds},
          {"runs", timing.runs},
          {"tflops", rates.tflops},
          {"gb_per_second", rates.gbps},
          {"share_of_limit", rates.share()},
          {"limit", rates.limit()},
          {"checked", timing.verdict.checked},
          {"exact", timing.verdict.exact},
          {"wrong", timing.verdict.wrong}};
}

Json describe(const Machine& machine, const Measurement& measurement) {
  const Size& size = measurement.size;
  Json json{{"vectors", size.vectors}, {"dim", size.dim}, {"codes", size.codes}};
  json.update(describe(machine, size, measurement.fused));
  json["unfused"] = describe(machine, size, measurement.unfused);
  json["speedup"] = measurement.unfused.seconds / measurement.fused.seconds;
  return json;
}

}  // namespace

std::string table_heading(const Machine& machine) {
  return fmt::format(
      "{} in {}. Measured limits: {:.3f} TFLOP/s and {:.1f} GB/s.\n"
      "Unfused: a {} product, then a top-2 pass. Exact: sampled latents with the true two "
      "codes.\n\n"
      " vectors   dim codes        ms  TFLOP/s    GB/s  share of limit  unfused ms  speed-up  "
      "exact\n",
      machine.device, name_of(machine.precision), machine.flop_per_second / 1e12,
      machine.bytes_per_second / 1e9, machine.library);
}

std::string table_row(const Machine& machine, const Measurement& measurement) {
  const auto& [size, fused, unfused] = measurement;
  const Rates rates(machine, size, fused.seconds);
  return fmt::format(
      "{:8} {:5} {:5} {:9.4f} {:8.3f} {:7.1f} {:5.1f}% {:8} {:11.4f} {:8.2f}x  {}/{}\n",
      size.vectors, size.dim, size.codes, 1e3 * fused.seconds, rates.tflops, rates.gbps,
      100 * rates.share(), rates.limit(), 1e3 * unfused.seconds, unfused.seconds / fused.seconds,
      fused.verdict.exact, fused.verdict.checked);
}

std::string to_json(const Machine& machine, const Measurement& headline,
                    std::span<const Measurement> all) {
  Json json{{"device", machine.device},
            {"precision", name_of(machine.precision)},
            {"peak_tflops", machine.flop_per_second / 1e12},
            {"peak_gb_per_second", machine.bytes_per_second / 1e9},
            {"unfused_library", machine.library}};
  json.update(describe(machine, headline));
  for (const Measurement& measurement : all)
    json["sizes"].push_back(describe(machine, measurement));
  return json.dump(2) + "\n";
}

}  // namespace vqood::bench
