#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "evaluation/figures.hpp"
#include "evaluation/measures.hpp"
#include "support/random.hpp"

namespace vqood::evaluation {

struct Resampling {
  std::size_t count = 1000;
  std::uint64_t seed = 0;
};

/// Draws cases with replacement within each collection. The rows of one case go together.
class Bootstrap {
 public:
  /// `cases` are sorted by their keys.
  explicit Bootstrap(const std::vector<Case>& cases);

  [[nodiscard]] Weights draw(Random& random) const;

 private:
  std::vector<std::uint32_t> case_of_row_;
  std::vector<std::uint32_t> collection_ends_{0};
};

using Values = std::vector<std::optional<double>>;

/// Gives each estimate the central 95% of its values in the trials, which run in parallel. There
/// is no interval where most trials are undefined, or where they all agree, since that tells of
/// too few cases rather than of certainty.
void add_intervals(const std::vector<Estimate*>& estimates, const Resampling& resampling,
                   const std::function<Values(Random&)>& trial);

/// A share with Wilson's interval, which unlike a bootstrap's holds at 0 and at 1.
Estimate share(std::size_t hits, std::size_t rows, std::size_t distinct_cases);

}  // namespace vqood::evaluation
