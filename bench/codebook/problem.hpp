#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/compute.hpp"

namespace vqood::bench {

/// By default, a training batch's bottom level in the paper preset.
struct Size {
  int vectors = 115'200;
  int dim = 512;
  int codes = 256;

  [[nodiscard]] double flop() const { return 2.0 * vectors * dim * codes; }
  /// The least that a search must move: its operands and its results, once.
  [[nodiscard]] double bytes(DType precision) const {
    return 1.0 * vectors * (dim * size_of(precision) + 16) + 4.0 * codes * dim;
  }
  [[nodiscard]] std::string text() const;
};

/// Tensors on a device, which live as long as this does.
class Tensors {
 public:
  explicit Tensors(Device& device) : device_(device) {}

  /// A matrix of zeros, with a pixel for each row.
  View allocate(DType dtype, int rows, int columns);
  /// Fills a real tensor.
  void upload(const View& to, std::span<const float> values);
  /// The values of a real tensor.
  [[nodiscard]] std::vector<float> download(const View& from) const;
  [[nodiscard]] std::vector<std::int32_t> download_indices(const View& from) const;

 private:
  template <class T>
  [[nodiscard]] std::vector<T> download_as(const View& from) const;

  Device& device_;
  std::vector<Buffer> buffers_;
};

/// Up to `count` rows of a matrix, from `first` on.
View rows_of(const View& matrix, int first, int count);

/// A search among points that lie as trained ones do: in clusters, close together and far from the
/// origin, where |e|^2 - 2 z.e cancels.
struct Problem {
  Problem(const Compute& compute, const Size& wanted);

  Size size;
  Tensors tensors;
  kernels::NearestCodes call;
  // On the host.
  std::vector<float> codebook;
  std::vector<float> mean_code;
};

}  // namespace vqood::bench
