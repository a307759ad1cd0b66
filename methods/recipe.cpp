#include "methods/recipe.hpp"

namespace vqood {

Presets liu_presets() {
  return {{"paper",
           {.detector_width = 32,
            .autoencoder_width = 128,
            .codes = 256,
            .code_dimension = 512,
            .detector = {.epochs = 100, .batch = 32, .rate = 1e-3, .weight_decay = 1e-5F},
            .autoencoder = {.epochs = 100, .batch = 32, .rate = 5e-4, .weight_decay = 3e-4F},
            .rate_drop_share = 0.3}},
          {"small",
           {.detector_width = 16,
            .autoencoder_width = 64,
            .codes = 256,
            .code_dimension = 64,
            .detector = {.epochs = 60, .batch = 8, .rate = 2e-3, .weight_decay = 1e-5F},
            .autoencoder = {.epochs = 30, .batch = 8, .rate = 5e-4, .weight_decay = 3e-4F},
            .rate_drop_share = 0.7,
            .epoch_pixels = std::int64_t{512} * 128 * 128}}};
}

Presets cho_presets() {
  Presets presets = liu_presets();
  presets.at("paper").detector_width = 64;
  presets.at("small").detector.epochs = 25;
  return presets;
}

}  // namespace vqood
