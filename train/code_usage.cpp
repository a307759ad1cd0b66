#include "train/code_usage.hpp"

#include <utility>

namespace vqood {

std::vector<int> CodeUsage::take_unused() {
  std::vector<int> unused;
  for (int code = 0; code < std::ssize(used_); ++code) {
    if (std::exchange(used_[code], 0) == 0) unused.push_back(code);
  }
  return unused;
}

std::vector<std::vector<float>> draw_latents(const Program& program, const Quantization& level,
                                             std::size_t count, Random& random) {
  // The first to ring, of exponential clocks whose rates are the weights, are a weighted sample.
  const std::vector<float> distances = program.read(level.distances);
  std::vector<std::pair<float, std::int64_t>> clocks(distances.size() / 2);
  std::exponential_distribution<float> wait;
  for (std::int64_t i = 0; i < std::ssize(clocks); ++i) {
    clocks[i] = {wait(random.engine()) / (distances[2 * i] + 1e-12F), i};
  }
  const auto drawn = static_cast<std::ptrdiff_t>(std::min(count, clocks.size()));
  std::ranges::partial_sort(clocks, clocks.begin() + drawn);

  std::vector<std::vector<float>> latents(count);
  for (std::size_t i = 0; i < count; ++i) {
    latents[i] = program.read_pixel(level.latents, clocks[i % clocks.size()].second);
  }
  return latents;
}

}  // namespace vqood
