#include "data/outliers.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>

#include "data/between.hpp"

namespace vqood {

namespace {

using namespace outliers;

/// The publication's lengths are for images of this side.
constexpr float reference_side = 240;

float scaled(int length, int side) {
  return static_cast<float>(length) * static_cast<float>(side) / reference_side;
}

/// One of first, first + step ... last.
int pick(int first, int last, int step, Random& random) {
  return first + step * static_cast<int>(random.below((last - first) / step + 1));
}

Tiles draw_tiles(Random& random) {
  const int side = pick(2, 4, 1, random);
  std::vector<int> sources(static_cast<std::size_t>(side) * side);
  std::iota(sources.begin(), sources.end(), 0);
  while (std::ranges::is_sorted(sources)) std::ranges::shuffle(sources, random.engine());
  return {side, sources};
}

Swap draw_swap(const Extent& extent, Random& random) {
  const int size = pick(30, 70, 10, random);
  const auto length = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(scaled(size, side))));
  };
  Swap swap{{length(extent.height), length(extent.width)}};
  const auto corner = [&] {
    return Offset{pick(0, extent.height - swap.patch[0], 1, random),
                  pick(0, extent.width - swap.patch[1], 1, random)};
  };
  // A patch is under a third of the side, so only a single pixel has no room for two.
  const int swaps = extent.slice_pixels() > 1 ? pick(2, 6, 1, random) : 0;
  while (std::ssize(swap.corners) < swaps) {
    const std::array pair{corner(), corner()};
    const auto apart = [&](int axis) {
      return std::abs(pair[0][axis] - pair[1][axis]) >= swap.patch[axis];
    };
    if (apart(0) || apart(1)) swap.corners.push_back(pair);
  }
  return swap;
}

Gamma draw_gamma(int channels, Random& random) {
  const float most = static_cast<float>(pick(8, 16, 2, random)) / 10;
  Gamma gamma{std::vector<float>(channels)};
  for (float& exponent : gamma.exponents) exponent = std::exp(random.uniform(-most, most));
  return gamma;
}

Elastic draw_elastic(const Extent& extent, Random& random) {
  constexpr int locked = 2;
  const int side = pick(10, 18, 2, random);
  Elastic elastic{side};
  elastic.shifts.resize(static_cast<std::size_t>(side) * side);
  const auto shift = [&](int size) { return scaled(40, size) * random.uniform(-1, 1); };
  for (int row = locked; row < side - locked; ++row) {
    for (int column = locked; column < side - locked; ++column) {
      elastic.shifts[row * side + column] = {shift(extent.height), shift(extent.width)};
    }
  }
  return elastic;
}

/// The input channels of a slice's image. Any gland mask is the last of them.
struct Image {
  int height;
  int width;
  int channels;
  int image_channels;
  std::ptrdiff_t stride;
  float* data;

  [[nodiscard]] float* at(int row, int column) const {
    return data + (row * stride + column) * channels;
  }

  /// A copy, which lasts until this thread makes the next.
  [[nodiscard]] Image copy() const {
    thread_local std::vector<float> values;
    values.assign(data, at(height - 1, width));
    return {height, width, channels, image_channels, stride, values.data()};
  }

  /// Exchanges the first `count` channels of two runs of pixels that do not overlap.
  void swap_pixels(float* a, float* b, int pixels, int count) const {
    for (int i = 0; i < pixels; ++i, a += channels, b += channels)
      std::swap_ranges(a, a + count, b);
  }
};

void change(const VerticalFlip& /*flip*/, const Image& image) {
  for (int row = 0; row < image.height / 2; ++row) {
    std::swap_ranges(image.at(row, 0), image.at(row, image.width),
                     image.at(image.height - 1 - row, 0));
  }
}

void change(const HalfTurn& /*turn*/, const Image& image) {
  change(VerticalFlip{}, image);
  for (int row = 0; row < image.height; ++row) {
    for (int column = 0; column < image.width / 2; ++column) {
      image.swap_pixels(image.at(row, column), image.at(row, image.width - 1 - column), 1,
                        image.channels);
    }
  }
}

void change(const Tiles& tiles, const Image& image) {
  const Image before = image.copy();
  const int height = image.height / tiles.side;
  const int width = image.width / tiles.side;
  const auto row_of = [&](const Image& in, int tile, int row) {
    return in.at(tile / tiles.side * height + row, tile % tiles.side * width);
  };
  for (int tile = 0; tile < std::ssize(tiles.sources); ++tile) {
    for (int row = 0; row < height; ++row) {
      std::copy_n(row_of(before, tiles.sources[tile], row), width * image.channels,
                  row_of(image, tile, row));
    }
  }
}

void change(const Swap& swap, const Image& image) {
  for (const auto& [a, b] : swap.corners) {
    for (int row = 0; row < swap.patch[0]; ++row) {
      image.swap_pixels(image.at(a[0] + row, a[1]), image.at(b[0] + row, b[1]), swap.patch[1],
                        image.image_channels);
    }
  }
}

void change(const Gamma& gamma, const Image& image) {
  for (int row = 0; row < image.height; ++row) {
    for (int column = 0; column < image.width; ++column) {
      float* value = image.at(row, column);
      for (const float exponent : gamma.exponents) {
        *value = std::copysign(std::pow(std::abs(*value), exponent), *value);
        ++value;
      }
    }
  }
}

using Shift = std::array<float, 2>;

/// The four control points of a cubic B-spline that bear on one pixel of an axis.
struct Support {
  int first;
  std::array<float, 4> weights;

  Support(int pixel, int size, int points) {
    // As in ITK, the spline reaches an eighth of a pixel past the image's edges.
    constexpr double reach = 0.125;
    const double position = (pixel + 0.5 + reach) / (size + 2 * reach) * (points - 3);
    first = static_cast<int>(position);
    const auto t = static_cast<float>(position - first);
    const auto outer = [](float u) { return u * u * u / 6; };
    const auto inner = [](float u) { return (4 + u * u * (3 * u - 6)) / 6; };
    weights = {outer(1 - t), inner(t), inner(1 - t), outer(t)};
  }

  [[nodiscard]] Shift blend(const Shift* points, std::ptrdiff_t stride) const {
    Shift sum{};
    for (int i = 0; i < std::ssize(weights); ++i) {
      for (const int axis : {0, 1}) sum[axis] += weights[i] * points[(first + i) * stride][axis];
    }
    return sum;
  }
};

std::vector<float> least_values(const Image& image) {
  std::vector<float> least(image.at(0, 0), image.at(0, 1));
  for (int c = 0; c < image.channels; ++c) {
    float value = least[c];
    for (int row = 0; row < image.height; ++row) {
      for (int column = 0; column < image.width; ++column)
        value = std::min(value, image.at(row, column)[c]);
    }
    least[c] = value;
  }
  return least;
}

/// Image channels bilinearly, the mask by nearest neighbour.
void sample(const Image& image, const Between& y, const Between& x, float* out) {
  for (int c = 0; c < image.image_channels; ++c) {
    const auto along = [&](int row) {
      return x.mix(image.at(row, x.low)[c], image.at(row, x.high)[c]);
    };
    out[c] = y.mix(along(y.low), along(y.high));
  }
  for (int c = image.image_channels; c < image.channels; ++c)
    out[c] = image.at(y.nearest(), x.nearest())[c];
}

void change(const Elastic& elastic, const Image& image) {
  const Image before = image.copy();
  const std::vector<float> outside = least_values(before);
  const auto within = [](float place, int size) {
    return place >= -0.5F && place < static_cast<float>(size) - 0.5F;
  };
  std::vector<Support> columns;
  columns.reserve(image.width);
  for (int column = 0; column < image.width; ++column)
    columns.emplace_back(column, image.width, elastic.side);
  // The spline is separable: each row blends the grid down to one line of control points.
  std::vector<Shift> line(elastic.side);
  for (int row = 0; row < image.height; ++row) {
    const Support rows(row, image.height, elastic.side);
    for (int i = 0; i < elastic.side; ++i) line[i] = rows.blend(&elastic.shifts[i], elastic.side);
    for (int column = 0; column < image.width; ++column) {
      const Shift shift = columns[column].blend(line.data(), 1);
      const float y = static_cast<float>(row) + shift[0];
      const float x = static_cast<float>(column) + shift[1];
      if (within(y, image.height) && within(x, image.width)) {
        sample(before, {y, image.height}, {x, image.width}, image.at(row, column));
      } else {
        std::ranges::copy(outside, image.at(row, column));
      }
    }
  }
}

}  // namespace

Outlier draw_outlier(const Extent& extent, int image_channels, Random& random) {
  switch (random.below(std::variant_size_v<Outlier>)) {
    case 0:
      return HalfTurn{};
    case 1:
      return VerticalFlip{};
    case 2:
      return draw_tiles(random);
    case 3:
      return draw_swap(extent, random);
    case 4:
      return draw_gamma(image_channels, random);
    default:
      return draw_elastic(extent, random);
  }
}

void make_outlier(const Outlier& outlier, const Extent& extent, const SliceView& slice) {
  const int images = slice.channels - (slice.gland.empty() ? 0 : 1);
  const Image image{extent.height, extent.width, slice.channels,
                    images,        slice.width,  slice.input.data()};
  std::visit([&](const auto& operation) { change(operation, image); }, outlier);
  for (std::size_t pixel = 0; pixel < slice.gland.size(); ++pixel) {
    slice.gland[pixel] = slice.input[pixel * slice.channels + images];
  }
  std::ranges::fill(slice.target, unknown_class);
}

}  // namespace vqood
