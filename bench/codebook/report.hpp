#pragma once

#include <span>
#include <string>

#include "bench/codebook/measure.hpp"

namespace vqood::bench {

/// What the figures were measured on, and the limits that it showed in the same run.
struct Machine {
  std::string device;
  DType precision = DType::f32;
  std::string library;
  double flop_per_second = 0;
  double bytes_per_second = 0;
};

std::string table_heading(const Machine& machine);
std::string table_row(const Machine& machine, const Measurement& measurement);

/// One object, with the headline's figures at its top level and everyone's under "sizes".
std::string to_json(const Machine& machine, const Measurement& headline,
                    std::span<const Measurement> all);

}  // namespace vqood::bench
