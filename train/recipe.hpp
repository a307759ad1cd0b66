#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>

#include "models/objective.hpp"

namespace vqood {

/// How long, and how fast, one network learns.
struct Schedule {
  int epochs = 0;
  int batch = 0;
  double rate = 0;
  float weight_decay = 0;
};

/// The sizes of both networks, and how they are trained.
struct Recipe {
  int detector_width = 0;
  int vqvae_width = 0;
  int codes = 0;
  int code_dimension = 0;
  Schedule detector;
  Schedule vqvae;
  /// The VQ-VAE2's rate falls tenfold each time this share of its epochs has passed.
  double rate_drop_share = 0;
  /// The commitment's weight, where it is not to follow from the size of the images.
  std::optional<float> commitment;
  /// An epoch draws at most this many pixels from each side of the split.
  std::int64_t epoch_pixels = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] VqVaeSize vqvae_size(int channels) const {
    return {channels, vqvae_width, codes, code_dimension};
  }
};

const std::map<std::string, Recipe>& presets();

}  // namespace vqood
