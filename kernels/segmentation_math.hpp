#pragma once

// The segmentation loss and prediction of one pixel, shared by the CPU and the CUDA kernels.

#include <cmath>
#include <cstdint>

#include "kernels/calls.hpp"
#include "kernels/scalar_math.hpp"

namespace vqood::kernels {

inline constexpr int max_classes = 256;

// A slice's sums: its counted pixels, their cross-entropy, then for each class but 0 the overlap
// (sum of p t) and the mass (sum of p + t), where p is the probability and t the truth.
inline constexpr int pixel_count_sum = 0;
inline constexpr int cross_entropy_sum = 1;
VQOOD_HOST_DEVICE constexpr int overlap_sum(int label) {
  return 2 * label;
}
VQOOD_HOST_DEVICE constexpr int mass_sum(int label) {
  return 2 * label + 1;
}
VQOOD_HOST_DEVICE constexpr int class_count(int logit_channels) {
  return logit_channels == 1 ? 2 : logit_channels;
}
VQOOD_HOST_DEVICE constexpr int segmentation_sum_count(int logit_channels) {
  return 2 * class_count(logit_channels);
}

/// The softmax of one pixel. A single logit is class 1's, against a fixed 0 for class 0: a sigmoid.
template <class T>
class PixelSoftmax {
 public:
  VQOOD_HOST_DEVICE PixelSoftmax(const View& logits, std::int64_t pixel)
      : logits_(logits.as<T>() + pixel * logits.shape.c), channels_(logits.shape.c) {
    for (int label = 1; label < classes(); ++label) {
      if (logit(label) > logit(likeliest_)) likeliest_ = label;
    }
    for (int label = 0; label < classes(); ++label) total_ += weight(label);
  }

  [[nodiscard]] VQOOD_HOST_DEVICE int classes() const { return class_count(channels_); }
  [[nodiscard]] VQOOD_HOST_DEVICE int likeliest() const { return likeliest_; }
  [[nodiscard]] VQOOD_HOST_DEVICE float probability(int label) const {
    return weight(label) / total_;
  }
  [[nodiscard]] VQOOD_HOST_DEVICE float cross_entropy(int label) const {
    return logit(likeliest_) - logit(label) + std::log(total_);
  }

 private:
  [[nodiscard]] VQOOD_HOST_DEVICE float logit(int label) const {
    if (channels_ == 1) return label == 0 ? 0 : static_cast<float>(logits_[0]);
    return static_cast<float>(logits_[label]);
  }
  [[nodiscard]] VQOOD_HOST_DEVICE float weight(int label) const {
    const float gap = logit(label) - logit(likeliest_);
    return gap == 0 ? 1 : std::exp(gap);
  }

  const T* logits_;
  int channels_;
  int likeliest_ = 0;
  float total_ = 0;
};

/// What a pixel of class `truth` adds to the two sums of `label`, at 2 label and 2 label + 1.
struct SumPair {
  float first = 0;
  float second = 0;
};

template <class T>
VQOOD_HOST_DEVICE SumPair segmentation_terms(const PixelSoftmax<T>& softmax, int truth, int label) {
  if (label == 0) return {1, softmax.cross_entropy(truth)};
  const float probability = softmax.probability(label);
  return label == truth ? SumPair{probability, probability + 1} : SumPair{0, probability};
}

template <class T>
VQOOD_HOST_DEVICE void segmentation_sums_grad_pixel(const SegmentationSumsGrad& call,
                                                    std::int64_t pixel) {
  const int channels = call.logits.shape.c;
  T* dlogits = call.dlogits.as<T>() + pixel * channels;
  const int truth = call.target.as<std::int32_t>()[pixel];
  if (truth < 0) {
    for (int channel = 0; channel < channels; ++channel) dlogits[channel] = T(0.0F);
    return;
  }
  const std::int64_t slice = pixel / call.logits.shape.slice_pixels();
  const float* dsums = call.dsums.as<float>() + slice * call.dsums.shape.c;
  const auto dprobability = [&](int label) {
    if (label == 0) return 0.0F;
    return dsums[mass_sum(label)] + (label == truth ? dsums[overlap_sum(label)] : 0);
  };
  const PixelSoftmax<T> softmax(call.logits, pixel);
  float expected = 0;
  for (int label = 1; label < softmax.classes(); ++label) {
    expected += softmax.probability(label) * dprobability(label);
  }
  for (int channel = 0; channel < channels; ++channel) {
    const int label = channels == 1 ? 1 : channel;
    const float probability = softmax.probability(label);
    dlogits[channel] = T(dsums[cross_entropy_sum] * (probability - (label == truth ? 1.0F : 0.0F)) +
                         probability * (dprobability(label) - expected));
  }
}

/// The sums of some slices, pooled, and the loss that follows from them.
class PooledSums {
 public:
  VQOOD_HOST_DEVICE explicit PooledSums(const View& sums, float dice_weight = 1)
      : sums_(sums), dice_weight_(dice_weight) {}

  [[nodiscard]] VQOOD_HOST_DEVICE float loss() const {
    double dice = 0;
    for (int label = 1; label <= foreground_classes(); ++label) {
      dice += numerator(label) / denominator(label);
    }
    return static_cast<float>(pooled(cross_entropy_sum) / pixels() +
                              dice_weight_ * (1 - dice / foreground_classes()));
  }

  /// The loss's derivative by any one slice's sum at `index`.
  [[nodiscard]] VQOOD_HOST_DEVICE float derivative(int index) const {
    if (index == pixel_count_sum) return 0;
    if (index == cross_entropy_sum) return static_cast<float>(1 / pixels());
    const int label = index / 2;
    const double factor = index == overlap_sum(label) ? -2 : numerator(label) / denominator(label);
    return static_cast<float>(dice_weight_ * factor / (denominator(label) * foreground_classes()));
  }

 private:
  // Keeps the Dice of a class that is neither present nor predicted at 1.
  static constexpr double smoothing = 1;

  [[nodiscard]] VQOOD_HOST_DEVICE int foreground_classes() const { return sums_.shape.c / 2 - 1; }
  [[nodiscard]] VQOOD_HOST_DEVICE double pooled(int index) const {
    double sum = 0;
    for (std::int64_t slice = 0; slice < sums_.shape.n; ++slice) {
      sum += sums_.as<float>()[slice * sums_.shape.c + index];
    }
    return sum;
  }
  [[nodiscard]] VQOOD_HOST_DEVICE double pixels() const {
    return std::fmax(pooled(pixel_count_sum), 1.0);
  }
  [[nodiscard]] VQOOD_HOST_DEVICE double numerator(int label) const {
    return 2 * pooled(overlap_sum(label)) + smoothing;
  }
  [[nodiscard]] VQOOD_HOST_DEVICE double denominator(int label) const {
    return pooled(mass_sum(label)) + smoothing;
  }

  View sums_;
  float dice_weight_;
};

VQOOD_HOST_DEVICE inline void segmentation_loss_grad_element(const SegmentationLossGrad& call,
                                                             std::int64_t i) {
  const auto index = static_cast<int>(i % call.sums.shape.c);
  call.dsums.as<float>()[i] =
      *call.dloss.as<float>() * PooledSums(call.sums, call.dice_weight).derivative(index);
}

template <class T>
VQOOD_HOST_DEVICE void predict_pixel(const Predict& call, std::int64_t pixel) {
  float heat = 0;
  int likeliest = 0;
  if (call.frame.as<float>()[pixel] != 0) {
    const PixelSoftmax<T> softmax(call.logits, pixel);
    // Summed, because 1 - p(class 0) would lose a small probability to rounding.
    for (int label = 1; label < softmax.classes(); ++label) heat += softmax.probability(label);
    likeliest = softmax.likeliest();
  }
  call.heatmap.as<float>()[pixel] = heat > 1 ? 1 : heat;
  call.classes.as<std::int32_t>()[pixel] = likeliest;
  call.foreground.as<float>()[pixel] = likeliest == 0 ? 0 : 1;
}

}  // namespace vqood::kernels
