#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using namespace kernels;

struct Size {
  Shape z;
  int codes;

  [[nodiscard]] Shape codebook() const { return {codes, 1, 1, z.c}; }
  [[nodiscard]] std::string text() const { return fmt::format("{} in {}", to_text(z), codes); }
};

constexpr Size sizes[] = {{{1, 1, 7, 5}, 1},      {{3, 1, 11, 1}, 2},    {{2, 5, 13, 64}, 3},
                          {{1, 1, 5, 1}, 300},    {{2, 5, 7, 100}, 255}, {{3, 10, 10, 64}, 256},
                          {{2, 5, 13, 512}, 256}, {{1, 3, 7, 700}, 300}, {{1, 4, 8, 64}, 300}};

enum class Cloud : std::uint8_t {
  gaussian,
  far,       ///< Close together, far from the origin.
  repeated,  ///< Seven codes over and over; every third latent is exactly one of them.
  spoiled,   ///< Every fifth latent holds a NaN.
};

struct Points {
  Operand z;
  Operand codebook;

  [[nodiscard]] double offset(std::int64_t latent, std::int64_t code, int c) const {
    return z[latent * z.shape.c + c] - codebook[code * z.shape.c + c];
  }
  [[nodiscard]] Values distances(std::int64_t latent) const {
    return tabulate(codebook.shape.n, [&](auto code) {
      double sum = 0;
      for (int c = 0; c < z.shape.c; ++c) sum += offset(latent, code, c) * offset(latent, code, c);
      return std::sqrt(sum);
    });
  }
};

Points make_points(Trial& trial, DType real, const Size& size, Cloud cloud) {
  const int dim = size.z.c;
  Values z = trial.normal(size.z);
  Values codebook = trial.normal(size.codebook());
  if (cloud == Cloud::far) {
    const Values centre = trial.normal({.c = dim}, 50, 5);
    const double spread = real == DType::bf16 ? 0.5 : 0.02;
    for (Values* points : {&z, &codebook}) {
      *points = tabulate(std::ssize(*points),
                         [&](auto i) { return centre[i % dim] + spread * (*points)[i]; });
    }
  } else if (cloud == Cloud::repeated) {
    codebook = tabulate(std::ssize(codebook),
                        [&](auto i) { return rounded(codebook[i % (7 * dim)], real); });
    z = tabulate(std::ssize(z), [&](auto i) {
      return codebook[i % codebook.size()] + (i / dim % 3 == 0 ? 0 : 0.03 * z[i]);
    });
  } else if (cloud == Cloud::spoiled) {
    for (std::int64_t latent = 1; latent < size.z.pixels(); latent += 5) {
      z[latent * dim + trial.random().below(dim)] = not_a_number;
    }
  }
  return {trial.input(real, size.z, z), trial.input(DType::f32, size.codebook(), codebook)};
}

/// The nearest code and the second, by the lowest index on a tie.
std::array<int, 2> nearest_two(const Values& distances) {
  std::vector<int> order(distances.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int code) { return distances[code]; });
  return {order[0], order[1 % order.size()]};
}

/// By how much a winner's squared distance may exceed the true one: what rounding does to a
/// product of points that are centred on the codebook, whose radius is below the greatest distance.
double near_tie(const Values& distances, DType real, int dim) {
  const double reach = std::ranges::max(distances);
  return reach * reach * (real == DType::bf16 ? 0x1p-5 / std::sqrt(dim) : 1e-5);
}

bool is_ranked(const Values& distances, const std::array<int, 2>& found, double slack) {
  if (distances.size() > 1 && found[0] == found[1]) return false;
  const std::array<int, 2> truth = nearest_two(distances);
  for (const int rank : {0, 1}) {
    const double distance = distances[found[rank]];
    if (std::pow(distance, 2) > std::pow(distances[truth[rank]], 2) + slack) return false;
    for (int code = 0; code < found[rank]; ++code) {
      if (distances[code] == distance && (rank == 0 || code != found[0])) return false;
    }
  }
  return true;
}

void check_nearest(Device& device, DType real, const Size& size, Cloud cloud) {
  Trial trial(device, fmt::format("NearestCodes {} cloud {}", size.text(), fmt::underlying(cloud)));
  const Points points = make_points(trial, real, size, cloud);
  const View indices = trial.output(DType::i32, size.z.with_channels(2));
  const View distances = trial.output(DType::f32, size.z.with_channels(2));
  trial.run(NearestCodes{points.z, points.codebook, indices, distances});

  const Values chosen = trial.result(indices);
  const Values reported = trial.result(distances);
  const bool valid = std::ranges::min(chosen) >= 0 && std::ranges::max(chosen) < size.codes;
  trial.expect_that(valid, "every index names a code");
  if (!valid) return;
  Values expected;
  int misranked = 0;
  for (std::int64_t latent = 0; latent < size.z.pixels(); ++latent) {
    const Values truth = points.distances(latent);
    const std::array found{static_cast<int>(chosen[2 * latent]),
                           static_cast<int>(chosen[2 * latent + 1])};
    for (const int code : found) expected.push_back(truth[code]);
    if (std::isnan(truth[0])) continue;
    misranked += reported[2 * latent] > reported[2 * latent + 1] ||
                 !is_ranked(truth, found, near_tie(truth, real, size.z.c));
  }
  trial.expect_that(misranked == 0, fmt::format("{} latents have the wrong codes", misranked));
  trial.expect(distances, expected, 0);
}

/// A finished search, as the input of the calls that follow it.
struct Search : Points {
  Search(Trial& trial, DType real, const Size& size) {
    Values latents = trial.normal(size.z);
    const Values codes = trial.normal(size.codebook());
    const auto stored = [&](auto i) { return rounded(codes[i], real); };
    // The first latent is the first code, at a distance of 0. Some others lie near a code, which
    // frees them from the hinge.
    for (std::int64_t i = 0; i < size.z.size(); ++i) {
      if (i / size.z.c % 3 != 0) continue;
      latents[i] = stored(i % codes.size()) + (i < size.z.c ? 0 : 0.1 * latents[i]);
    }
    z = trial.input(real, size.z, latents);
    codebook = trial.input(DType::f32, size.codebook(), tabulate(std::ssize(codes), stored));
    Values winners;
    Values gaps;
    for (std::int64_t latent = 0; latent < size.z.pixels(); ++latent) {
      const Values all = distances(latent);
      for (const int code : nearest_two(all)) {
        winners.push_back(code);
        gaps.push_back(all[code]);
      }
    }
    indices = trial.input(DType::i32, size.z.with_channels(2), winners);
    lengths = trial.input(DType::f32, size.z.with_channels(2), gaps);
  }

  [[nodiscard]] NearestCodes call() const { return {z, codebook, indices, lengths}; }
  [[nodiscard]] std::int64_t code(std::int64_t latent, int rank) const {
    return static_cast<std::int64_t>(indices[2 * latent + rank]);
  }
  /// The derivative of a winner's distance by one of the latent's elements.
  [[nodiscard]] double direction(std::int64_t latent, int rank, int c) const {
    const double length = lengths[2 * latent + rank];
    return length == 0 ? 0 : offset(latent, code(latent, rank), c) / length;
  }
  [[nodiscard]] double hinge(std::int64_t latent) const {
    return std::max(0.0, lengths[2 * latent] - lengths[2 * latent + 1] + 1);
  }
  /// What a latent gets of the gradient of its slice's mean.
  /// The derivative of d1, or of its square, by d1.
  [[nodiscard]] double slope(std::int64_t latent, bool squared) const {
    return squared ? 2 * lengths[2 * latent] : 1;
  }
  [[nodiscard]] double share(const Operand& dmean, std::int64_t latent) const {
    return dmean[latent / z.shape.slice_pixels()] / static_cast<double>(z.shape.slice_pixels());
  }

  Operand indices;
  Operand lengths;
};

void check_quantize(Device& device, DType real, const Size& size) {
  Trial trial(device, "Quantize " + size.text());
  const int dim = size.z.c;
  const Shape pairs = size.z.with_channels(2);
  const Operand codebook = trial.input(DType::f32, size.codebook());
  const Operand indices =
      trial.input(DType::i32, pairs,
                  tabulate(pairs.size(), [&](auto) { return trial.random().below(size.codes); }));
  const View quantized = trial.output(real, size.z);
  trial.run(Quantize{codebook, indices, quantized});
  trial.expect_exactly(quantized, tabulate(size.z.size(), [&](auto i) {
                         const auto code = static_cast<std::int64_t>(indices[i / dim * 2]);
                         return rounded(codebook[code * dim + i % dim], real);
                       }));
}

/// Which of a call's two sources of gradient are present, and whether d1 is squared.
struct Sources {
  bool first;
  bool second;
  bool squared = false;
};

void check_quantize_grad(Device& device, DType real, const Size& size, Sources has) {
  Trial trial(device, fmt::format("QuantizeGrad {} {} {}", size.text(), has.first, has.second));
  const Search search(trial, real, size);
  const Operand dquantized = has.first ? trial.input(real, size.z) : Operand{};
  const Operand dcommitment = has.second ? trial.input(DType::f32, {size.z.n}) : Operand{};
  const View dz = trial.output(real, size.z);
  trial.run(QuantizeGrad{search.call(), dquantized, dcommitment, dz, has.squared});
  const auto expected = [&](auto i) {
    const auto latent = i / size.z.c;
    return dquantized[i] + search.share(dcommitment, latent) * search.slope(latent, has.squared) *
                               search.direction(latent, 0, i % size.z.c);
  };
  trial.expect(dz, tabulate(size.z.size(), expected), 1e-6);
}

void check_losses(Device& device, const Shape& latents, bool squared) {
  Trial trial(device, "CodeLosses " + to_text(latents));
  const Shape pairs = latents.with_channels(2);
  const auto per_slice = static_cast<double>(latents.slice_pixels());
  Values values = tabulate(pairs.size(), [&](auto i) { return i % 2 + trial.random().uniform(); });
  if (latents.n > 2) values[values.size() - 2] = not_a_number;
  const Operand distances = trial.input(DType::f32, pairs, values);
  const View compactness = trial.output(DType::f32, {latents.n});
  const View separateness = trial.output(DType::f32, {latents.n});
  trial.run(CodeLosses{distances, compactness, separateness, squared});
  Values nearest(latents.n);
  Values hinges(latents.n);
  for (std::int64_t latent = 0; latent < latents.pixels(); ++latent) {
    const std::int64_t slice = latent / latents.slice_pixels();
    nearest[slice] += std::pow(distances[2 * latent], squared ? 2 : 1) / per_slice;
    hinges[slice] +=
        std::max(distances[2 * latent] - distances[2 * latent + 1] + 1, 0.0) / per_slice;
  }
  trial.expect(compactness, nearest);
  trial.expect(separateness, hinges);
}

void check_losses_grad(Device& device, DType real, const Size& size, Sources has) {
  Trial trial(device, fmt::format("CodeLossesGrad {} {} {}", size.text(), has.first, has.second));
  const Search search(trial, real, size);
  const Operand dcompactness = has.first ? trial.input(DType::f32, {size.z.n}) : Operand{};
  const Operand dseparateness = has.second ? trial.input(DType::f32, {size.z.n}) : Operand{};
  const View dcodebook = trial.output(DType::f32, size.codebook());
  trial.run(CodeLossesGrad{search.call(), dcompactness, dseparateness, dcodebook, has.squared});
  Values expected(size.codebook().size());
  for (std::int64_t latent = 0; latent < size.z.pixels(); ++latent) {
    const double dhinge = search.hinge(latent) > 0 ? search.share(dseparateness, latent) : 0;
    const std::array dlength{
        search.share(dcompactness, latent) * search.slope(latent, has.squared) + dhinge, -dhinge};
    for (const int rank : {0, 1}) {
      for (int c = 0; c < size.z.c; ++c) {
        expected[search.code(latent, rank) * size.z.c + c] -=
            dlength[rank] * search.direction(latent, rank, c);
      }
    }
  }
  trial.expect(dcodebook, expected, 1e-6);
}

}  // namespace

void check_search(Device& device, DType real) {
  for (const Size& size : sizes) {
    for (const Cloud cloud : {Cloud::gaussian, Cloud::far, Cloud::repeated, Cloud::spoiled}) {
      check_nearest(device, real, size, cloud);
    }
  }
}

void check_quantization(Device& device, DType real) {
  for (const Size& size : sizes) {
    check_quantize(device, real, size);
    for (const Sources has : {Sources{true, true}, Sources{true, false}, Sources{false, true},
                              Sources{true, true, true}}) {
      check_quantize_grad(device, real, size, has);
      check_losses_grad(device, real, size, has);
    }
  }
  if (real != DType::f32) return;
  for (const Shape& latents : activation_shapes) {
    for (const bool squared : {false, true}) check_losses(device, latents, squared);
  }
}

}  // namespace vqood::testing
