#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>

namespace vqood {

/// How long, and how fast, one network learns.
struct Schedule {
  int epochs = 0;
  int batch = 0;
  double rate = 0;
  float weight_decay = 0;
};

/// The sizes of a method's networks, and how they are trained.
struct Recipe {
  int detector_width = 0;
  int autoencoder_width = 0;
  int codes = 0;
  int code_dimension = 0;
  Schedule detector;
  Schedule autoencoder;
  /// The autoencoder's rate falls tenfold each time this share of its epochs has passed.
  double rate_drop_share = 0;
  /// An epoch draws at most this many pixels from each side of the split.
  std::int64_t epoch_pixels = std::numeric_limits<std::int64_t>::max();
};

/// Every method has "paper", with the published sizes, and "small", for minutes on a laptop.
using Presets = std::map<std::string, Recipe>;

/// Of the Res-UNet and the VQ-VAE2.
Presets liu_presets();
/// Of the U-Net.
Presets cho_presets();

}  // namespace vqood
