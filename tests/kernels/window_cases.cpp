#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using namespace kernels;

/// Slice 0 is empty, slice 1 is full, and each other one has a few scattered pixels.
void check_boxes(Device& device, const Shape& shape) {
  Trial trial(device, "BoundingBoxes " + to_text(shape));
  Values mask(shape.size());
  std::fill_n(mask.begin() + shape.slice_pixels(), shape.slice_pixels(), 1);
  Values expected{0, 0, 0, 0, 0, 0, static_cast<double>(shape.h), static_cast<double>(shape.w)};
  for (int slice = 2; slice < shape.n; ++slice) {
    const Values rows = tabulate(slice - 1, [&](auto) { return trial.random().below(shape.h); });
    const Values columns = tabulate(slice - 1, [&](auto) { return trial.random().below(shape.w); });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto at = static_cast<std::size_t>((slice * shape.h + rows[i]) * shape.w + columns[i]);
      mask[at] = i % 2 == 0 ? -2 : 0.25;
    }
    const auto [top, bottom] = std::ranges::minmax(rows);
    const auto [left, right] = std::ranges::minmax(columns);
    expected.insert(expected.end(), {top, left, bottom - top + 1, right - left + 1});
  }
  const View boxes = trial.output(DType::i32, {shape.n, 1, 1, 4});
  trial.run(BoundingBoxes{trial.input(DType::f32, shape, mask), boxes});
  trial.expect_exactly(boxes, expected);
}

constexpr int slices = 4;

/// The boxes start at these rows and columns.
constexpr int corners[slices][2] = {{0, 1}, {13, 22}, {19, 9}, {40, 60}};

/// A window with its starts for those boxes, worked out by hand.
struct PlacedWindow {
  Window window;
  int height;
  int width;
  int starts[slices][2];
};

constexpr PlacedWindow windows[] = {
    {{}, 16, 21, {}},
    {{2, 1, 11, 14}, 5, 7, {{0, 0}, {4, 10}, {8, 2}, {11, 14}}},
    {{2, 3, 7, 8}, 9, 13, {{0, 0}, {2, 8}, {6, 0}, {7, 8}}},
    {{1, 2, 26, 36, true}, 3, 3, {{0, 0}, {5, 10}, {8, 3}, {13, 18}}}};

void check_crop(Device& device, DType real, const PlacedWindow& from, const PlacedWindow& to,
                int channels, EpilogueForm form) {
  const Shape x_shape{slices, from.height, from.width, channels};
  const Shape shape{slices, to.height, to.width, channels};
  Trial trial(device,
              fmt::format("Crop {} to {} {}", to_text(x_shape), to_text(shape), form.text()));
  const Operand boxes = trial.input(DType::i32, {slices, 1, 1, 4}, tabulate(4 * slices, [](auto i) {
                                      return i % 4 < 2 ? corners[i / 4][i % 4] : 1;
                                    }));
  const Operand x = trial.input(real, x_shape);
  const Operand addend = form.addend ? trial.input(real, shape) : Operand{};
  const View y = trial.output(real, shape);
  trial.run(Crop{boxes, from.window, to.window, x, {addend, form.relu}, y});
  trial.expect(
      y, tabulate(shape.size(), [&](auto i) {
        const auto pixel = i / channels;
        const auto n = pixel / shape.slice_pixels();
        const auto row = pixel / to.width % to.height + to.starts[n][0] - from.starts[n][0];
        const auto column = pixel % to.width + to.starts[n][1] - from.starts[n][1];
        const bool covered = row >= 0 && row < from.height && column >= 0 && column < from.width;
        const auto source = (n * from.height + row) * from.width + column;
        return form.apply((covered ? x[source * channels + i % channels] : 0) + addend[i]);
      }));
}

}  // namespace

void check_windows(Device& device, DType real) {
  for (const Shape shape : {Shape{3, 1, 1, 1}, {6, 5, 70, 1}, {10, 37, 9, 1}}) {
    if (real == DType::f32) check_boxes(device, shape);
  }
  // Five against four, so that each form meets several widths.
  constexpr std::array channels{1, 8, 7, 56, 4};
  std::size_t turn = 0;
  for (const PlacedWindow& from : windows) {
    for (const PlacedWindow& to : windows) {
      check_crop(device, real, from, to, channels[(turn + 3) % channels.size()],
                 epilogue_forms[(turn + turn / 4) % std::size(epilogue_forms)]);
      ++turn;
    }
  }
}

}  // namespace vqood::testing
