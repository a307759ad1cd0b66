#include <spdlog/spdlog.h>

#include <iostream>

#include "bench/codebook/report.hpp"
#include "support/program.hpp"

namespace vqood::bench {
namespace {

/// The first is the headline. Then a batch's top level, one slice's two levels, other codebooks and
/// ragged sizes.
constexpr Size sweep[] = {{},
                          {28'800, 512, 256},
                          {3'600, 512, 256},
                          {900, 512, 256},
                          {3'600, 64, 256},
                          {115'200, 64, 512},
                          {16'384, 256, 4'096},
                          {100'003, 515, 37},
                          {10'007, 100, 255}};

constexpr const char* footer = R"(Without a size it sweeps several; with any, it runs that one.
Times are medians, on a GPU with a cold L2. The limit is the roofline of the multiply rate and the
memory bandwidth, both measured in the same run. A sample of the answers is checked against brute
force in double, and a wrong one gives exit status 1.

Examples:
  bench_codebook
  bench_codebook --vectors 115200 --codes 256 --dim 512 --json
  bench_codebook --codes 512 --dim 64 --device cpu --precision fp32 --threads 1
  nsys profile --trace cuda,nvtx bench_codebook --vectors 115200)";

void refuse_if_too_large(const Size& size) {
  const auto limit = [](const char* product, double value, double most) {
    if (value <= most) return;
    throw CLI::ValidationError(fmt::format(
        "{} is {:.3g}, but may be {:.3g} at most. Choose a smaller size.", product, value, most));
  };
  limit("--vectors x --dim", 1.0 * size.vectors * size.dim, 1e9);
  limit("--codes x --dim", 1.0 * size.codes * size.dim, 4e7);
  limit("--vectors x --codes", 1.0 * size.vectors * size.codes, 2e10);
  limit("--vectors x --codes x --dim", size.flop() / 2, 3e12);
}

bool is_right(const char* search, const Size& size, const Verdict& verdict) {
  if (verdict.wrong == 0) return true;
  spdlog::error("{}: the {} search is wrong for {} of {} sampled latents. Please report this.",
                size.text(), search, verdict.wrong, verdict.checked);
  return false;
}

bool run(const ComputeOptions& options, std::span<const Size> sizes, bool json) {
  const Compute compute = open_compute(options);
  const std::unique_ptr<Rig> rig = open_rig(*compute.device);
  const Machine machine{compute.device->description(), compute.precision, rig->library(),
                        rig->measure_flop_per_second(compute.precision),
                        rig->measure_bytes_per_second()};
  if (!json) std::cout << table_heading(machine);
  std::vector<Measurement> all;
  bool right = true;
  for (const Size& size : sizes) {
    const Measurement& measurement = all.emplace_back(measure(compute, *rig, size));
    if (!json) std::cout << table_row(machine, measurement) << std::flush;
    right &= is_right("fused", size, measurement.fused.verdict);
    right &= is_right("unfused", size, measurement.unfused.verdict);
  }
  if (json) std::cout << to_json(machine, all.front(), all);
  return right;
}

}  // namespace
}  // namespace vqood::bench

int main(int argc, char** argv) {
  using namespace vqood;
  using namespace vqood::bench;

  CLI::App app(
      "Times the top-2 codebook search, beside a baseline that writes the distance matrix.",
      "bench_codebook");
  app.footer(footer);
  bench::Size size;
  bool sized = false;
  const auto add_size = [&](const char* flag, int& value, int most, const char* help) {
    app.add_option(flag, value, help)
        ->check(CLI::Range(1, most))
        ->capture_default_str()
        ->each([&](const std::string&) { sized = true; });
  };
  add_size("--vectors", size.vectors, 1 << 24, "Latent vectors to search for");
  add_size("--codes", size.codes, 1 << 16, "Codes in the codebook");
  add_size("--dim", size.dim, 1 << 14, "Dimensions of a vector");
  bool json = false;
  app.add_flag("--json", json, "Print one JSON object instead of the table");
  ComputeOptions options;
  options.add_to(app);

  return run_program(app, argc, argv, [&] {
    refuse_if_too_large(size);
    return run(options, sized ? std::span<const bench::Size>(&size, 1) : sweep, json);
  });
}
