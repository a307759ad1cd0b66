#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/device.hpp"
#include "engine/graph.hpp"

namespace vqood {

/// A graph compiled for a device: optimised, given its memory, and ready to run many times.
class Program {
 public:
  /// Runs the passes on `graph`, which must outlive the program. Whatever depends on constants
  /// alone, frozen parameters among them, is computed here, once.
  Program(Device& device, Graph& graph, const Tensors& outputs);

  /// Fills slices of an input, from `first_slice` on. Does nothing if no output depends on it.
  template <class T>
  void write(Tensor input, std::span<const T> values, int first_slice = 0) {
    write_bytes(input, values.data(), values.size_bytes(), first_slice);
  }
  /// Fills one slice of an input with one of another tensor on the device.
  void copy_slice(Tensor input, int slice, const View& source, int source_slice);

  void run() { executable_->run(); }

  template <class T = float>
  [[nodiscard]] std::vector<T> read(Tensor output) const {
    std::vector<T> values(View(output).bytes() / sizeof(T));
    device_->copy(values.data(), memory(output).data, View(output).bytes());
    return values;
  }

  /// The channels of one pixel of a real output.
  [[nodiscard]] std::vector<float> read_pixel(Tensor output, std::int64_t pixel) const;

  /// Where an input or an output lies on the device.
  [[nodiscard]] View memory(Tensor tensor) const;
  [[nodiscard]] std::size_t arena_bytes() const { return arena_bytes_; }
  [[nodiscard]] const std::vector<kernels::Call>& calls() const { return calls_; }
  /// Runs once, and gives the seconds that each call took.
  std::vector<double> profile() { return executable_->profile(); }

 private:
  void write_bytes(Tensor input, const void* data, std::size_t bytes, int first_slice);
  void allocate(const Graph& graph, const Tensors& outputs);
  [[nodiscard]] kernels::Call bind(kernels::Call call) const;

  Device* device_;
  Buffer arena_;
  std::size_t arena_bytes_ = 0;
  std::vector<void*> addresses_;
  std::vector<kernels::Call> calls_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace vqood
