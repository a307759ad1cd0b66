#pragma once

#include "infer/comparison_queue.hpp"

namespace vqood {

/// Fills in the evidence and the context of findings that have their scores, heatmap and classes.
void gather_evidence(const Task& task, const Case& scan, const Comparisons& comparisons,
                     Findings& findings);

}  // namespace vqood
