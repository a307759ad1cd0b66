#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"

namespace vqood::kernels::cuda {

/// The first stage of a sum over pixels: for each channel, one partial sum from each block.
struct ChannelParts {
  float* parts;
  std::int64_t per_channel;

  ChannelParts(Queue& queue, const Grid& grid, int channels)
      : parts(queue.scratch<float>(grid.blocks * channels)), per_channel(grid.blocks) {}

  /// Stores this block's part.
  __device__ void operator()(int channel, float part) const {
    parts[channel * per_channel + blockIdx.x] = part;
  }

  /// The second stage, by a whole warp.
  [[nodiscard]] __device__ double total(std::int64_t channel) const {
    return total_of_parts(parts + channel * per_channel, per_channel);
  }
};

/// A thread's part of a tensor: one pack of channels, at every so many pixels. It keeps what it
/// knows of those channels in registers. A block's threads form rows, a pixel each, of up to 32
/// packs; blockIdx.y picks the channels.
template <class Real>
class ChannelStrip {
 public:
  using Pack = Real::Pack;

  static Grid grid(const Queue& queue, const Shape& shape) {
    // Enough pixels for each thread to pay for what it does before and after them.
    constexpr int least_pixels = 8;
    constexpr int blocks_per_multiprocessor = 8;
    const int columns = columns_for(shape);
    const std::int64_t groups = channel_groups(shape);
    const std::int64_t wanted = ceil_div(shape.pixels(), block_threads / columns * least_pixels);
    const std::int64_t blocks = queue.blocks(wanted * groups, blocks_per_multiprocessor);
    return grid(std::max<std::int64_t>(blocks / groups, 1), shape);
  }

  static Grid grid(std::int64_t blocks, const Shape& shape) {
    return {blocks, channel_groups(shape), block_threads, sizeof(Sums)};
  }

  /// All blocks share the pixels.
  __device__ explicit ChannelStrip(const Shape& shape)
      : ChannelStrip(shape, blockIdx.x, gridDim.x) {}

  /// This block is number `part` of the `parts` that share the pixels.
  __device__ ChannelStrip(const Shape& shape, std::int64_t part, std::int64_t parts)
      : channels_(shape.c), columns_(columns_for(shape)), rows_(block_threads / columns_) {
    const int row = thread_index() / columns_;
    const int channel = first_channel() + thread_index() % columns_ * Real::width;
    // A thread that is left over has no pixels, and channels that are safe to look up.
    const bool idle = row >= rows_ || channel >= channels_;
    channel_ = idle ? 0 : channel;
    const std::int64_t first_pixel = part * rows_ + row;
    offsets_ = {first_pixel * channels_ + channel_, idle ? 0 : shape.size(),
                parts * rows_ * channels_};
  }

  [[nodiscard]] __device__ int channel() const { return channel_; }

  /// This thread's channels of an f32 [1,1,1,c].
  [[nodiscard]] __device__ Pack load(const View& per_channel) const {
    return Real::Floats::load(per_channel, channel_);
  }

  template <class Visit>
  __device__ void for_each_offset(Visit visit) const {
#pragma unroll 4
    for (std::int64_t at = offsets_.first; at < offsets_.limit; at += offsets_.step) visit(at);
  }

  /// Stores result(offset) all along the strip, two at a time so that their loads overlap.
  template <class Result>
  __device__ void fill(const View& output, Result result) const {
    for (const std::int64_t at : Steps{offsets_.first, offsets_.limit, 2 * offsets_.step}) {
      const std::int64_t next = at + offsets_.step < offsets_.limit ? at + offsets_.step : at;
      const Pack first = result(at);
      const Pack second = result(next);
      Real::store(output, at, first);
      Real::store(output, next, second);
    }
  }

  /// Adds up the rows' sums, and calls store(channel, total). The whole block calls it.
  template <class Store>
  __device__ void reduce(const Pack& sum, Store store) const {
    Sums& sums = shared<Sums>();
#pragma unroll
    for (int i = 0; i < Real::width; ++i) sums[thread_index() * Real::width + i] = sum[i];
    sync_block();
    const int row_size = columns_ * Real::width;
    const int channel = first_channel() + thread_index();
    if (thread_index() < row_size && channel < channels_) {
      float total = 0;
      for (int row = 0; row < rows_; ++row) total += sums[row * row_size + thread_index()];
      store(channel, total);
    }
    sync_block();
  }

 private:
  using Sums = std::array<float, std::size_t{block_threads} * Real::width>;

  VQOOD_HOST_DEVICE static int columns_for(const Shape& shape) {
    return static_cast<int>(lesser(shape.c / Real::width, warp_threads));
  }
  static std::int64_t channel_groups(const Shape& shape) {
    return ceil_div(shape.c / Real::width, columns_for(shape));
  }
  [[nodiscard]] __device__ int first_channel() const {
    return static_cast<int>(blockIdx.y) * columns_ * Real::width;
  }

  int channels_;
  int columns_;
  int rows_;
  int channel_ = 0;
  Steps offsets_{};
};

}  // namespace vqood::kernels::cuda
