#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>

#include "engine/device.hpp"

namespace vqood::bench {

/// Does something once, and gives the seconds that the device spent on it.
using Timed = std::function<double()>;

inline double least_seconds(int trials, const Timed& work) {
  double least = work();
  for (int trial = 1; trial < trials; ++trial) least = std::min(least, work());
  return least;
}

/// The baseline: a library writes scores = z codes^T, then a second pass adds the offsets and picks
/// each row's least two.
struct Unfused {
  View z;
  View codes;  ///< Of z's type.
  View offsets;
  View scores;
  View indices;
};

/// What the benchmark needs of a machine besides the Device that it times.
class Rig {
 public:
  virtual ~Rig() = default;

  /// Whose matrix product the baseline uses.
  [[nodiscard]] virtual std::string library() const = 0;
  virtual double measure_flop_per_second(DType precision) = 0;
  virtual double measure_bytes_per_second() = 0;
  virtual Timed prepare(const Unfused& search) = 0;
  /// Runs the work under the conditions in which this machine is timed.
  virtual double time(const std::string& label, const Timed& work) = 0;
};

std::unique_ptr<Rig> open_rig(Device& device);
std::unique_ptr<Rig> open_cpu_rig(Device& device);
/// Null unless the device is a GPU.
std::unique_ptr<Rig> open_cuda_rig(Device& device);

}  // namespace vqood::bench
