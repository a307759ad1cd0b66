#pragma once

#include "methods/ae.hpp"

namespace vqood::methods {

/// The standard VQ-VAE, with one level.
inline Method vqvae() {
  Method method = ae();
  AutoencoderPlan& plan = method.autoencoder.value();
  method.name = plan.name = "vqvae";
  plan.kind = AutoencoderKind::vqvae;
  // The latents spread as it learns, so its whole loss is least after an epoch or two.
  plan.judged_by = "squared_error";
  return method;
}

}  // namespace vqood::methods
