#pragma once

#include <vector>

#include "engine/ops/region.hpp"
#include "engine/program.hpp"

namespace vqood {

/// Each channel of one feature map, added up over a mask in any number of slices.
struct FeatureSums {
  double pixels = 0;
  std::vector<double> sums;
  std::vector<double> squares;
  double norms = 0;  ///< Of each slice's masked features, added up.

  [[nodiscard]] std::vector<float> means() const;
  [[nodiscard]] std::vector<float> log_deviations() const;
};

/// The part of a graph that gives the FeatureSums of some feature maps.
class FeatureMoments {
 public:
  /// The mask has the image's size.
  FeatureMoments(const Tensors& features, Tensor mask);

  [[nodiscard]] Tensors outputs() const;
  /// Adds the first `slices` of the program's last run to `sums`, which may start empty.
  void add_to(std::vector<FeatureSums>& sums, const Program& program, int slices) const;

 private:
  std::vector<Moments> features_;
  Tensors pixels_;
};

}  // namespace vqood
