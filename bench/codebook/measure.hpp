#pragma once

#include "bench/codebook/oracle.hpp"
#include "bench/codebook/problem.hpp"
#include "bench/codebook/rig.hpp"

namespace vqood::bench {

struct Timing {
  double seconds = 0;  ///< The median of one search.
  int runs = 0;
  Verdict verdict;
};

struct Measurement {
  Size size;
  Timing fused;
  Timing unfused;
};

/// Times and checks the device's search and the baseline, on the same problem.
Measurement measure(const Compute& compute, Rig& rig, const Size& size);

}  // namespace vqood::bench
