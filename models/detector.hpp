#pragma once

// The segmentation networks. objective.hpp has their loss. To train any of them:
//
//   terms = detector_loss_terms(detector(x, Mode::training, {keys}), truth, weights);
//
// To score, call it frozen; predict() turns logits into a heatmap and classes.
//
//   MC dropout       consensus({detector(x, Mode::frozen, {keys, passes}).logits}, slices)
//   Ensemble         consensus({each member's logits}, slices)
//   FCDD, prototype  anomaly_scores(detection, frame), and detection.anomaly.probability

#include <cstdint>

#include "engine/ops/anomaly.hpp"
#include "models/layers.hpp"

namespace vqood {

enum class DetectorKind : std::uint8_t {
  res_unet,   ///< Liu's.
  unet,       ///< Cho's: the same, without the blocks' skip convolutions.
  fcdd,       ///< The U-Net, with a head that projects features to one channel.
  prototype,  ///< The U-Net, with a head that holds projected features against each class's
              ///< prototype.
};

/// The two heads read the encoder's fourth block, at an eighth of the image's size.
inline constexpr int head_level = 3;

struct DetectorSize {
  int inputs = 0;
  int logits = 1;
  int width = 0;  ///< Of the first block. Each level down doubles it.
  DetectorKind kind = DetectorKind::res_unet;

  static DetectorSize of(const StateDict& state);
};

/// Dropout of a half, in six places around the deepest block. It has no parameters, so a saved
/// network does not say whether it had any.
struct DropoutDraws {
  /// An i32 [n,1,1,1] input: any bits for each slice, fresh for each training step. Without them
  /// there is no dropout.
  Tensor keys;
  /// The results have so many slices in a row for each of x, with a mask each. What comes before
  /// the first dropout is computed only once. More than one is for scoring only.
  int passes = 1;
};

struct Detection {
  Tensor logits;
  Tensors features;  ///< The outputs of the nine blocks.
  /// Of either head, at its size.
  AnomalyMap anomaly;
  /// Of the prototype head: squared distances from each class's prototype, the background's too.
  Tensor distances;
};

/// A 2D U-Net: five blocks down and four up.
class Detector {
 public:
  Detector(Device& device, DetectorSize size);
  Detector(Device& device, const StateDict& state);

  /// The height and width of x are multiples of 16.
  Detection operator()(Tensor x, Mode mode, const DropoutDraws& draws = {}) const;

  [[nodiscard]] const DetectorSize& size() const { return size_; }
  Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }

 private:
  DetectorSize size_;
  Parameters parameters_;
};

}  // namespace vqood
