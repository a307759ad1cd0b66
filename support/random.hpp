#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace vqood {

/// A random stream named by a key such as {seed, epoch, slice}, so that no draw depends on which
/// thread makes it or on what was drawn elsewhere.
class Random {
 public:
  Random(std::initializer_list<std::uint64_t> key) : engine_(mix(key)) {}

  float uniform(float low = 0, float high = 1) {
    return std::uniform_real_distribution<float>(low, high)(engine_);
  }
  float normal(float mean = 0, float deviation = 1) { return mean + deviation * normal_(engine_); }
  bool chance(float probability) { return uniform() < probability; }
  /// A whole number in [0, count).
  std::size_t below(std::size_t count) {
    return std::uniform_int_distribution<std::size_t>(0, count - 1)(engine_);
  }
  /// For the standard algorithms and distributions.
  std::mt19937_64& engine() { return engine_; }

 private:
  static std::uint64_t mix(std::initializer_list<std::uint64_t> key) {
    std::uint64_t state = 0;
    for (const std::uint64_t part : key) state = std::mt19937_64(state ^ part)();
    return state;
  }

  std::mt19937_64 engine_;
  std::normal_distribution<float> normal_;
};

}  // namespace vqood
