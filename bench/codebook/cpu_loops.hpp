#pragma once

// The CPU rig's own loops, on all threads and with the instructions that the search uses.

#include "bench/codebook/rig.hpp"

namespace vqood::bench {

/// Multiplies and adds for some milliseconds without touching memory. Gives how many operations.
double multiply_in_registers(DType precision);
/// Reads an f32 tensor of whole KiB.
void read_on_cpu(const View& tensor);
/// The baseline's second pass.
void pick_on_cpu(const Unfused& search);

}  // namespace vqood::bench
