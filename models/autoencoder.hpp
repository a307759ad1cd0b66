#pragma once

// The reconstruction networks. objective.hpp has their loss. To train one:
//
//   const Reconstruction made = autoencoder(x, Mode::training);
//   terms = autoencoder_loss_terms(made, compare(detector, original, made.image), weights);
//
// and restart the unused codes of each of `made.levels`. To score, call it frozen, and read the
// Discrepancy.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ops/quantization.hpp"
#include "models/layers.hpp"

namespace vqood {

/// Two levels have latents at an eighth (top) and a quarter (bottom) of the image's size.
enum class AutoencoderKind : std::uint8_t {
  vqvae2,  ///< A codebook at each of two levels.
  plain,   ///< The same layers, with nothing in the codebooks' place.
  memory,  ///< MemAE: the same layers, with a memory in each codebook's place.
  vqvae,   ///< The bottom level alone, with the standard VQ-VAE's squared losses.
};

/// How many items MemAE's memory has (Gong et al. 2019).
inline constexpr int memory_items = 2000;

struct AutoencoderSize {
  int channels = 0;
  int width = 0;
  /// In each codebook or memory. A plain autoencoder has no use for it.
  int codes = 0;
  int code_dimension = 0;
  AutoencoderKind kind = AutoencoderKind::vqvae2;

  static AutoencoderSize of(const StateDict& state);
  /// The names of the levels that have a codebook, in the order of Reconstruction::levels.
  [[nodiscard]] std::vector<std::string_view> levels() const;
};

/// A quantizer's results.
struct CodeLevel : Quantization {
  std::string_view name;  ///< "top" or "bottom".
};

/// The name of a level's codebook among the parameters.
std::string codebook_name(std::string_view level);

struct Reconstruction {
  Tensor image;
  /// Two, one or none. Each one's latents depend on the codes of those before it.
  std::vector<CodeLevel> levels;
  /// The losses of the latents, each added up over the levels: compactness, separateness and
  /// commitment (vqvae2); codebook and commitment (vqvae); entropy (memory); none (plain).
  std::vector<LossTerm> terms;
};

/// Slices never meet in it, and it is the same in both modes.
class Autoencoder {
 public:
  Autoencoder(Device& device, AutoencoderSize size);
  Autoencoder(Device& device, const StateDict& state);

  Reconstruction operator()(Tensor x, Mode mode) const;

  [[nodiscard]] const AutoencoderSize& size() const { return size_; }
  Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }

 private:
  AutoencoderSize size_;
  Parameters parameters_;
};

}  // namespace vqood
