#pragma once

#include "models/layers.hpp"

namespace vqood {

struct DetectorSize {
  int inputs = 0;
  int logits = 1;
  int width = 0;

  static DetectorSize of(const StateDict& state);
};

struct Detection {
  Tensor logits;
  Tensors features;  ///< The outputs of the nine blocks.
};

/// A 2D Res-UNet: five residual blocks down and four up.
class Detector {
 public:
  Detector(Device& device, DetectorSize size);
  Detector(Device& device, const StateDict& state);

  /// The height and width of x are multiples of 16.
  Detection operator()(Tensor x, Mode mode) const;

  [[nodiscard]] const DetectorSize& size() const { return size_; }
  Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }

 private:
  DetectorSize size_;
  Parameters parameters_;
};

}  // namespace vqood
