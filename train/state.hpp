#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "engine/optimizer.hpp"
#include "models/safetensors.hpp"
#include "train/metrics.hpp"

namespace vqood {

/// Carries variables into a checkpoint, or back out of one. The same calls do both, so that what is
/// saved and what is restored cannot drift apart. Restoring fails with a clause that names the
/// variable, if it is missing or could not have been saved.
class State {
 public:
  enum class Direction : std::uint8_t { save, restore };

  State(Direction direction, TensorFile& content, std::string prefix)
      : restores_(direction == Direction::restore),
        content_(&content),
        prefix_(std::move(prefix)) {}

  void keep(const std::string& name, Parameters& parameters);
  void keep(const std::string& name, Optimizer& optimizer);
  /// A tensor for each of `list`.
  void keep(const std::string& name, StateDict& tensors, const std::vector<Parameter>& list);
  void keep(const std::string& name, Metrics& metrics);
  void keep(const std::string& name, std::span<std::uint8_t> flags);
  void keep(const std::string& name, double& number);
  /// A count, from 0 to `most`.
  template <std::integral T>
  void keep(const std::string& name, T& count, T most = std::numeric_limits<T>::max()) {
    count = static_cast<T>(kept_count(name, count, most));
  }

 private:
  std::uint64_t kept_count(const std::string& name, std::uint64_t count, std::uint64_t most);
  template <class T>
  void keep_as_json(const std::string& name, T& value);

  bool restores_;
  TensorFile* content_;
  std::string prefix_;
};

}  // namespace vqood
