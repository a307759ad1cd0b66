#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/cohort.hpp"

namespace vqood {

enum class Side : std::uint8_t { training, validation };

/// What a case can teach the detector, from least to most.
enum class Stratum : std::uint8_t { no_target, empty_target, foreground };

struct SplitCase {
  CaseInfo info;
  Stratum stratum = Stratum::no_target;
  /// A detector that is handed in has learned from it, so it could calibrate nothing.
  bool trained_on = false;
};

/// The side of each case. Keeps to the `split` attributes, keeps a patient's cases together, and
/// gives a fifth of the other patients of each stratum to validation. `file` is for messages.
std::vector<Side> split_cases(const std::vector<SplitCase>& cases, std::uint64_t seed,
                              const std::string& file);

}  // namespace vqood
