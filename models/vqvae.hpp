#pragma once

// The autoencoder, for code that serves only its default kind, the VQ-VAE2.

#include <array>
#include <string>

#include "models/autoencoder.hpp"

namespace vqood {

using VqVae = Autoencoder;
using VqVaeSize = AutoencoderSize;

inline constexpr std::array<const char*, 2> level_names{"top", "bottom"};

inline std::string codebook_name(std::size_t level) {
  return codebook_name(level_names.at(level));
}

}  // namespace vqood
