#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/calls.hpp"

namespace vqood {

/// Owns memory on a device.
using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// A list of calls that a device has made ready, with the workspace that they need.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Runs the calls in order, and allocates nothing. It may return before they have finished.
  virtual void run() = 0;
  /// Runs the calls once, and gives the seconds that each took.
  virtual std::vector<double> profile() = 0;
};

/// What it takes to repeat a device's results to the last bit.
struct Tuning {
  std::string setup;  ///< The hardware and the libraries.
  /// Those made by timing, among ways that round differently.
  std::map<std::string, std::size_t> choices;
};

/// A back end: all that the engine needs of the CPU or of a GPU. It must outlive what it hands out.
class Device {
 public:
  virtual ~Device() = default;

  /// For people: "CPU (2 threads, AVX2)", say.
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual bool supports_bf16() const = 0;
  /// How many pixels a batch should hold to keep the device busy, where the result does not depend
  /// on the batch.
  [[nodiscard]] virtual std::size_t efficient_batch_pixels() const = 0;

  /// Zeroed, and aligned to at least 256 bytes.
  virtual Buffer allocate(std::size_t bytes) = 0;
  /// Copies between the host and the device, or within it, after all that was run before. When it
  /// returns, host memory on either side may be used again.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// Changes nothing that the calls read or write.
  virtual std::unique_ptr<Executable> prepare(std::span<const kernels::Call> calls) = 0;

  [[nodiscard]] virtual Tuning tuning() const { return {description(), {}}; }
  /// Makes the choices of an earlier process on the same setup, in all that is prepared from now
  /// on.
  virtual void adopt(const Tuning& /*earlier*/) {}
};

}  // namespace vqood
