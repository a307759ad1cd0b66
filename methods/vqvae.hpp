#pragma once

#include "methods/ae.hpp"

namespace vqood::methods {

/// The standard VQ-VAE, with one level.
inline Method vqvae() {
  Method method = ae();
  AutoencoderPlan& plan = method.autoencoder.value();
  method.name = plan.name = "vqvae";
  plan.kind = AutoencoderKind::vqvae;
  return method;
}

}  // namespace vqood::methods
