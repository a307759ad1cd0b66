#pragma once

// Calls on maps of few channels, whose work falls into independent items: a pixel, unless said
// otherwise. The CPU and the CUDA kernels only share the items out. T is the call's real type.

#include <cmath>
#include <cstdint>

#include "kernels/geometry.hpp"
#include "kernels/segmentation_math.hpp"

namespace vqood::kernels {

/// An item is an element.
template <class T>
VQOOD_HOST_DEVICE void compute_item(const ScalePixels& call, std::int64_t i) {
  const float factor = call.scale * call.factors.as<float>()[i / call.x.shape.c];
  call.y.as<T>()[i] = T(factor * static_cast<float>(call.x.as<T>()[i]));
}

template <class T>
VQOOD_HOST_DEVICE void compute_item(const SubsampleTarget& call, std::int64_t pixel) {
  const int side = call.target.shape.h / call.coarse.shape.h;
  const Pixel at = pixel_at(call.coarse.shape, pixel);
  const Pixel middle{at.slice, at.row * side + side / 2, at.column * side + side / 2};
  call.coarse.as<std::int32_t>()[pixel] =
      call.target.as<std::int32_t>()[index_of(call.target.shape, middle)];
}

template <class T>
VQOOD_HOST_DEVICE void compute_item(const AddProbabilities& call, std::int64_t pixel) {
  const int classes = call.after.shape.c;
  const int run = call.logits.shape.n / call.after.shape.n;
  const std::int64_t pixels = call.after.shape.slice_pixels();
  float* sums = call.after.as<float>() + pixel * classes;
  for (int label = 0; label < classes; ++label) {
    sums[label] = call.before ? call.before.as<float>()[pixel * classes + label] : 0;
  }
  const std::int64_t first = pixel / pixels * run * pixels + pixel % pixels;
  for (int i = 0; i < run; ++i) {
    const PixelSoftmax<T> softmax(call.logits, first + i * pixels);
    for (int label = 0; label < classes; ++label) {
      sums[label] += call.share * softmax.probability(label);
    }
  }
}

template <class T>
VQOOD_HOST_DEVICE void compute_item(const Entropy& call, std::int64_t pixel) {
  constexpr float least = 1e-30F;
  const int classes = call.probabilities.shape.c;
  float entropy = 0;
  for (std::int64_t i = pixel * classes; i < (pixel + 1) * classes; ++i) {
    const float probability = call.probabilities.as<float>()[i];
    const float logit = std::log(probability + least);
    call.logits.as<float>()[i] = logit;
    entropy -= probability * logit;
  }
  // A mean of ones can round to just above 1.
  call.entropy.as<float>()[pixel] = relu(entropy);
}

template <class T>
VQOOD_HOST_DEVICE void compute_item(const SquaredLength& call, std::int64_t pixel) {
  const int channels = call.x.shape.c;
  float sum = 0;
  for (int channel = 0; channel < channels; ++channel) {
    const auto value = static_cast<float>(call.x.as<T>()[pixel * channels + channel]);
    sum += value * value;
  }
  call.squares.as<float>()[pixel] = sum;
}

template <class T>
VQOOD_HOST_DEVICE void compute_item(const PseudoHuber& call, std::int64_t pixel) {
  const int channels = call.squares.shape.c;
  const float* squares = call.squares.as<float>() + pixel * channels;
  int least = 0;
  for (int channel = 1; channel < channels; ++channel) {
    if (squares[channel] < squares[least] || std::isnan(squares[channel])) least = channel;
  }
  const float root = std::sqrt(squares[least] + 1);
  // Equal to root - 1, which would lose a small square to rounding.
  const float anomaly = squares[least] / (root + 1);
  call.anomaly.as<float>()[pixel] = anomaly;
  call.probability.as<float>()[pixel] = -std::expm1(-anomaly);
  for (int channel = 0; channel < channels; ++channel) {
    call.slopes.as<float>()[pixel * channels + channel] = channel == least ? 0.5F / root : 0;
  }
}

/// An item is a score.
template <class T>
VQOOD_HOST_DEVICE void compute_item(const OutlierLoss& call, std::int64_t i) {
  // Keeps the loss and its slope finite at a score of 0.
  constexpr float offset = 1e-6F;
  const float score = call.scores.as<float>()[i];
  const bool outlier = call.outlier.as<float>()[i] != 0;
  call.losses.as<float>()[i] = outlier ? -std::log(-std::expm1(-score - offset)) : score;
  call.slopes.as<float>()[i] = outlier ? -1 / std::expm1(score + offset) : 1;
}

/// `pixels.sum(term)` and `pixels.for_each(visit)` go over a slice's pixels. Returns the mean.
template <class Pixels>
VQOOD_HOST_DEVICE float masked_mean_slice(const MaskedMean& call, std::int64_t slice,
                                          const Pixels& pixels) {
  const std::int64_t first = slice * call.x.shape.slice_pixels();
  const auto inside = [&](int i) { return !call.mask || call.mask.as<float>()[first + i] != 0; };
  const float share = over_norm(1, pixels.sum([&](int i) { return inside(i) ? 1.0F : 0.0F; }));
  pixels.for_each([&](int i) { call.slopes.as<float>()[first + i] = inside(i) ? share : 0; });
  return share * pixels.sum([&](int i) { return inside(i) ? call.x.as<float>()[first + i] : 0; });
}

}  // namespace vqood::kernels
