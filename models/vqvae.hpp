#pragma once

#include <array>
#include <string>

#include "engine/ops/quantization.hpp"
#include "models/layers.hpp"

namespace vqood {

struct VqVaeSize {
  int channels = 0;
  int width = 0;
  int codes = 0;
  int code_dimension = 0;

  static VqVaeSize of(const StateDict& state);
};

inline constexpr std::array<const char*, 2> level_names{"top", "bottom"};

/// The name of a level's codebook among the parameters.
std::string codebook_name(std::size_t level);

struct Reconstruction {
  Tensor image;
  std::array<Quantization, level_names.size()> levels;
};

/// A VQ-VAE2, with latents at an eighth (top) and a quarter (bottom) of the image's size.
class VqVae {
 public:
  VqVae(Device& device, VqVaeSize size);
  VqVae(Device& device, const StateDict& state);

  Reconstruction operator()(Tensor x, Mode mode) const;

  [[nodiscard]] const VqVaeSize& size() const { return size_; }
  Parameters& parameters() { return parameters_; }
  [[nodiscard]] const Parameters& parameters() const { return parameters_; }

 private:
  VqVaeSize size_;
  Parameters parameters_;
};

}  // namespace vqood
