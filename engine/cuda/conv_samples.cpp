#include "engine/cuda/conv_samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/random.hpp"

namespace vqood::gpu {
namespace {

struct Place {
  int n;
  int row;
  int column;
  int channel;
};

Place place_in(const Shape& shape, std::int64_t index) {
  const std::int64_t pixel = index / shape.c;
  return {static_cast<int>(pixel / shape.slice_pixels()),
          static_cast<int>(pixel / shape.w % shape.h), static_cast<int>(pixel % shape.w),
          static_cast<int>(index % shape.c)};
}

struct Sum {
  double total = 0;
  double squares = 0;

  void add(double term) {
    total += term;
    squares += term * term;
  }
};

/// The three products, each by its definition.
class Product {
 public:
  Product(const Convolution& conv, const PeriodicOperands& operands)
      : conv_(conv), x_(operands.x), weight_(operands.weight), y_(operands.y) {}

  [[nodiscard]] Sum at(std::int64_t index) const {
    const Place place = place_in(conv_.output().shape, index);
    if (conv_.result == Convolution::Result::weight) return of_weight(place);
    Sum sum;
    for (int down = 0; down < weight_.shape.h; ++down) {
      for (int across = 0; across < weight_.shape.w; ++across) {
        conv_.result == Convolution::Result::y ? add_tap_to_y(place, down, across, sum)
                                               : add_tap_to_x(place, down, across, sum);
      }
    }
    return sum;
  }

 private:
  /// Along one axis, where in x a tap of y's window lies. Negative in the padding.
  [[nodiscard]] int in_x(int y, int tap, int extent) const {
    const int x = y * conv_.geometry.stride - conv_.geometry.pad + tap;
    return x < extent ? x : -1;
  }

  /// The reverse: whose window has that tap on x. Negative if none has.
  [[nodiscard]] int in_y(int x, int tap, int extent) const {
    const int start = x + conv_.geometry.pad - tap;
    const int y = start / conv_.geometry.stride;
    return start % conv_.geometry.stride == 0 && y < extent ? y : -1;
  }

  void add_tap_to_y(const Place& place, int down, int across, Sum& sum) const {
    const int row = in_x(place.row, down, x_.shape.h);
    const int column = in_x(place.column, across, x_.shape.w);
    if (row < 0 || column < 0) return;
    for (int c = 0; c < x_.shape.c; ++c) {
      sum.add(x_.at(place.n, row, column, c) * weight_.at(place.channel, down, across, c));
    }
  }

  void add_tap_to_x(const Place& place, int down, int across, Sum& sum) const {
    const int row = in_y(place.row, down, y_.shape.h);
    const int column = in_y(place.column, across, y_.shape.w);
    if (row < 0 || column < 0) return;
    for (int c = 0; c < y_.shape.c; ++c) {
      sum.add(y_.at(place.n, row, column, c) * weight_.at(c, down, across, place.channel));
    }
  }

  [[nodiscard]] Sum of_weight(const Place& tap) const {
    Sum sum;
    for (int n = 0; n < y_.shape.n; ++n) {
      for (int y_row = 0; y_row < y_.shape.h; ++y_row) {
        const int row = in_x(y_row, tap.row, x_.shape.h);
        if (row < 0) continue;
        for (int y_column = 0; y_column < y_.shape.w; ++y_column) {
          const int column = in_x(y_column, tap.column, x_.shape.w);
          if (column < 0) continue;
          sum.add(x_.at(n, row, column, tap.channel) * y_.at(n, y_row, y_column, tap.n));
        }
      }
    }
    return sum;
  }

  const Convolution& conv_;
  const Periodic& x_;
  const Periodic& weight_;
  const Periodic& y_;
};

std::int64_t sample_count(const Convolution& conv) {
  constexpr std::int64_t fewest = 8;
  constexpr std::int64_t most = 64;
  if (conv.result != Convolution::Result::weight) return most;
  // Each element of a weight gradient sums over the whole batch.
  constexpr std::int64_t affordable_terms = std::int64_t{1} << 23U;
  return std::clamp(affordable_terms / conv.y.shape.pixels(), fewest, most);
}

std::vector<std::int64_t> sample_places(const Convolution& conv) {
  const std::int64_t size = conv.output().shape.size();
  std::vector<std::int64_t> places{0, size - 1};
  Random random{0};
  while (std::ssize(places) < sample_count(conv)) {
    places.push_back(static_cast<std::int64_t>(random.below(size)));
  }
  return places;
}

}  // namespace

ConvSamples::ConvSamples(const Convolution& conv, const PeriodicOperands& operands)
    : places_(sample_places(conv)), scale_(std::numeric_limits<float>::min()) {
  const Product product(conv, operands);
  for (const std::int64_t index : places_) {
    Sum sum = product.at(index);
    sum.add(operands.bias[index % conv.output().shape.c]);
    sum.add(operands.addend[index]);
    expected_.push_back(conv.epilogue.relu ? std::max(sum.total, 0.0) : sum.total);
    // The terms count too: they leave their rounding errors behind even where they cancel.
    scale_ = std::max({scale_, std::abs(sum.total), std::sqrt(sum.squares)});
  }
}

double ConvSamples::discrepancy(std::span<const float> actual) const {
  double gap = 0;
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    if (std::isnan(actual[i])) return std::numeric_limits<double>::infinity();
    gap = std::max(gap, std::abs(actual[i] - expected_[i]));
  }
  return gap / scale_;
}

}  // namespace vqood::gpu
