#pragma once

#include <array>
#include <vector>

#include "bench/codebook/problem.hpp"

namespace vqood::bench {

struct Verdict {
  int checked = 0;  ///< Latents.
  int exact = 0;    ///< Those with the true two codes. Others may have met a near-tie.
  int wrong = 0;
};

/// Brute force in double, on an evenly spread sample of the latents.
class Oracle {
 public:
  explicit Oracle(const Problem& problem);

  /// `distances` is optional.
  [[nodiscard]] Verdict judge(const View& indices, const View& distances) const;

 private:
  struct Sample {
    int latent;
    std::vector<double> squares;  ///< Of the distance from each code.
    std::array<int, 2> nearest;
    double near_tie;  ///< By how much rounding may change a difference of two squares.
  };

  [[nodiscard]] Sample solve(int latent) const;
  [[nodiscard]] static bool is_ranked(const Sample& sample, std::span<const std::int32_t> codes);
  [[nodiscard]] static bool is_measured(const Sample& sample, std::span<const std::int32_t> codes,
                                        std::span<const float> distances);

  const Problem& problem_;
  double radius_;  ///< Of the codebook, about its mean.
  std::vector<Sample> samples_;
};

}  // namespace vqood::bench
