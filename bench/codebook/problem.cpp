#include "bench/codebook/problem.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/random.hpp"

namespace vqood::bench {
namespace {

class Clusters {
 public:
  explicit Clusters(int dim) : centres_(16, std::vector<float>(dim)) {
    for (int i = 0; i < dim; ++i) {
      const float common = random_.normal(0, 4);
      for (std::vector<float>& centre : centres_) centre[i] = random_.normal(common, 0.2F);
    }
  }

  std::vector<float> draw(int count) {
    std::vector<float> points;
    points.reserve(count * centres_.front().size());
    for (int point = 0; point < count; ++point) {
      for (const float centre : centres_[random_.below(centres_.size())]) {
        points.push_back(centre + random_.uniform(-0.3F, 0.3F));
      }
    }
    return points;
  }

 private:
  Random random_{0};
  std::vector<std::vector<float>> centres_;
};

std::vector<float> mean_row(const std::vector<float>& matrix, int columns) {
  const std::size_t rows = matrix.size() / columns;
  std::vector<float> mean(columns);
  for (std::size_t i = 0; i < matrix.size(); ++i) mean[i % columns] += matrix[i] / rows;
  return mean;
}

}  // namespace

std::string Size::text() const {
  return fmt::format("{} x {} against {} codes", vectors, dim, codes);
}

View Tensors::allocate(DType dtype, int rows, int columns) {
  View view{nullptr, dtype, {.n = rows, .c = columns}};
  view.data = buffers_.emplace_back(device_.allocate(view.bytes())).get();
  return view;
}

void Tensors::upload(const View& to, std::span<const float> values) {
  with_real_type(to.dtype, [&]<class Real>(Real) {
    const std::vector<Real> stored(values.begin(), values.end());
    device_.copy(to.data, stored.data(), to.bytes());
  });
}

template <class T>
std::vector<T> Tensors::download_as(const View& from) const {
  std::vector<T> values(from.shape.size());
  device_.copy(values.data(), from.data, from.bytes());
  return values;
}

std::vector<float> Tensors::download(const View& from) const {
  return with_real_type(from.dtype, [&]<class Real>(Real) {
    const std::vector<Real> stored = download_as<Real>(from);
    return std::vector<float>(stored.begin(), stored.end());
  });
}

std::vector<std::int32_t> Tensors::download_indices(const View& from) const {
  return download_as<std::int32_t>(from);
}

View rows_of(const View& matrix, int first, int count) {
  const std::size_t row_bytes = matrix.shape.c * size_of(matrix.dtype);
  return {matrix.as<std::byte>() + first * row_bytes,
          matrix.dtype,
          {.n = std::min(count, matrix.shape.n - first), .c = matrix.shape.c}};
}

Problem::Problem(const Compute& compute, const Size& wanted)
    : size(wanted),
      tensors(*compute.device),
      call{tensors.allocate(compute.precision, size.vectors, size.dim),
           tensors.allocate(DType::f32, size.codes, size.dim),
           tensors.allocate(DType::i32, size.vectors, 2),
           tensors.allocate(DType::f32, size.vectors, 2)} {
  Clusters clusters(size.dim);
  codebook = clusters.draw(size.codes);
  mean_code = mean_row(codebook, size.dim);
  tensors.upload(call.codebook, codebook);
  // In pieces, so that the host never holds a second copy of the latents.
  constexpr int piece_rows = 1024;
  for (int first = 0; first < size.vectors; first += piece_rows) {
    const View piece = rows_of(call.z, first, piece_rows);
    tensors.upload(piece, clusters.draw(piece.shape.n));
  }
}

}  // namespace vqood::bench
