#pragma once

#include "engine/graph.hpp"

namespace vqood {

/// With e1 and e2 the nearest and second nearest code, and sg a stop-gradient. The losses are each
/// slice's mean over its latents.
struct Quantization {
  Tensor latents;       ///< z
  Tensor quantized;     ///< e1, whose gradient passes straight through to z.
  Tensor indices;       ///< i32 [n,h,w,2], of e1 and e2.
  Tensor distances;     ///< [n,h,w,2], from e1 and e2; they take no gradient.
  Tensor compactness;   ///< |sg(z) - e1|
  Tensor separateness;  ///< max(0, |sg(z) - e1| - |sg(z) - e2| + 1)
  Tensor commitment;    ///< |z - sg(e1)|
};

/// Each pixel of z is a latent vector; the codebook is [codes,1,1,z's channels]. With `squared`,
/// the norms in the compactness and the commitment are squared, as in the standard VQ-VAE.
Quantization quantize(Tensor z, Tensor codebook, bool squared = false);

}  // namespace vqood
