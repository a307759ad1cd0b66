#include <spdlog/spdlog.h>

#include <cstddef>
#include <filesystem>

#include "data/limits.hpp"
#include "data/phantom.hpp"
#include "support/program.hpp"

int main(int argc, char** argv) {
  namespace limits = vqood::limits;
  const auto range = [](int least, std::size_t most) {
    return CLI::Range(least, static_cast<int>(most));
  };
  std::filesystem::path out;
  vqood::PhantomOptions options;

  CLI::App app("Writes a cohort of synthetic prostate MRI: t2w, adc, dwi, gland and lesion.",
               "vqood-phantom");
  app.add_option("OUT.h5", out, "The cohort file to write")->required();
  app.option_defaults()->always_capture_default();
  app.add_option("--cases", options.cases, "Cases of the standard protocol; half have lesions")
      ->check(range(0, limits::cases));
  app.add_option("--shifted", options.shifted,
                 "Cases for each shift: endorectal coil, other b-values, low-resolution diffusion")
      ->check(range(0, limits::cases));
  app.add_option("--size", options.size, "Pixels across the field of view of 120 mm")
      ->check(range(16, limits::image_side));
  app.add_option("--slices", options.slices, "Slices of a case")->check(range(1, limits::slices));
  app.add_option("--seed", options.seed, "Another seed gives other patients, with other ids")
      ->check(CLI::NonNegativeNumber.description(""));
  app.footer(
      "Examples:\n"
      "  vqood-phantom train.h5 --cases 160 --size 64 --slices 12\n"
      "  vqood-phantom test.h5 --shifted 10 --size 64 --slices 12 --seed 1");

  return vqood::run_program(app, argc, argv, [&] {
    vqood::write_phantom_cohort(out, options);
    spdlog::info("Wrote {}: {} synthetic cases, and {} for each of three shifts.", out.string(),
                 options.cases, options.shifted);
    return true;
  });
}
