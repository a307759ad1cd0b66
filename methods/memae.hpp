#pragma once

#include "methods/ae.hpp"

namespace vqood::methods {

/// Gong et al. 2019: the autoencoder, with a memory between its encoders and its decoders.
inline Method memae() {
  Method method = ae();
  method.name = "memae";
  method.autoencoder.value().kind = AutoencoderKind::memory;
  for (auto& [name, recipe] : method.presets) recipe.codes = memory_items;
  return method;
}

}  // namespace vqood::methods
