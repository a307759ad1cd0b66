#include "train/recipe.hpp"

namespace vqood {

const std::map<std::string, Recipe>& presets() {
  static const std::map<std::string, Recipe> all{
      {"paper",
       {.detector_width = 32,
        .vqvae_width = 128,
        .codes = 256,
        .code_dimension = 512,
        .detector = {.epochs = 100, .batch = 32, .rate = 1e-3, .weight_decay = 1e-5F},
        .vqvae = {.epochs = 100, .batch = 32, .rate = 5e-4, .weight_decay = 3e-4F},
        .rate_drop_share = 0.3}},
      {"small",
       {.detector_width = 16,
        .vqvae_width = 64,
        .codes = 256,
        .code_dimension = 64,
        .detector = {.epochs = 60, .batch = 8, .rate = 2e-3, .weight_decay = 1e-5F},
        .vqvae = {.epochs = 30, .batch = 8, .rate = 5e-4, .weight_decay = 3e-4F},
        .rate_drop_share = 0.7,
        .epoch_pixels = std::int64_t{512} * 128 * 128}}};
  return all;
}

}  // namespace vqood
