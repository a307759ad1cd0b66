// Kernels in which a thread makes one pack of the result from a few packs of the operands. Memory
// bounds them all, so neighbouring threads take neighbouring packs.

#include <numeric>

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/queue.cuh"
#include "kernels/scalar_math.hpp"

namespace vqood::kernels::cuda {
namespace {

/// A thread scales, adds, rectifies and gates a pack, so that it crosses memory once.
template <class Real>
__global__ void pointwise(const Pointwise call) {
  for (const std::int64_t index : thread_items(call.y.shape.size() / Real::width)) {
    const std::int64_t offset = index * Real::width;
    auto y = apply_epilogue<Real>(call.epilogue, offset, call.scale * Real::load(call.x, offset));
    if (call.gate) {
      const auto gate = Real::load(call.gate, offset);
      y = Real::Pack::of([&](int i) { return gate[i] > 0 ? y[i] : 0; });
    }
    Real::store(call.y, offset, y);
  }
}

/// A thread loads a pack as one type and stores it as the other.
template <class From, class To>
__global__ void cast(const Cast call) {
  for (const std::int64_t index : thread_items(call.y.shape.size() / To::width)) {
    To::store(call.y, index * To::width, From::load(call.x, index * To::width));
  }
}

/// A thread fetches a pack of y from the side that has it; no pack straddles the two.
template <class Real>
__global__ void concat(const Concat call) {
  const int left = call.left.shape.c;
  const int right = call.right.shape.c;
  for (const std::int64_t index : thread_items(call.y.shape.size() / Real::width)) {
    const auto [offset, pixel, channel] = place_of<Real>(index, left + right);
    Real::store(call.y, offset,
                channel < left ? Real::load(call.left, pixel * left + channel)
                               : Real::load(call.right, pixel * right + channel - left));
  }
}

/// A thread fetches a pack of y from the same pixel of x.
template <class Real>
__global__ void slice_channels(const SliceChannels call) {
  for (const std::int64_t index : thread_items(call.y.shape.size() / Real::width)) {
    const auto [offset, pixel, channel] = place_of<Real>(index, call.y.shape.c);
    Real::store(call.y, offset, Real::load(call.x, pixel * call.x.shape.c + call.first + channel));
  }
}

/// A thread transposes a square of packs in its registers, so that it reads and writes whole ones.
template <class Floats>
__global__ void swap_outer_axes(const SwapOuterAxes call) {
  constexpr int side = Floats::width;
  const Shape& x = call.x.shape;
  const std::int64_t taps = x.slice_pixels();
  for (const std::int64_t index : thread_items(x.size() / side / side)) {
    const Place place = place_of<Floats>(index, x.c);
    const std::int64_t tap = place.pixel % taps;
    const std::int64_t first = place.pixel / taps * side;
    std::array<typename Floats::Pack, side> rows;
#pragma unroll
    for (int i = 0; i < side; ++i) {
      rows[i] = Floats::load(call.x, ((first + i) * taps + tap) * x.c + place.channel);
    }
#pragma unroll
    for (int j = 0; j < side; ++j) {
      Floats::store(call.y, ((place.channel + j) * taps + tap) * x.n + first,
                    Floats::Pack::of([&](int i) { return rows[i][j]; }));
    }
  }
}

/// The four packs of x that one pooled pack comes from, in row-major order.
template <class Real>
class Window {
 public:
  static constexpr int corners = 4;

  __device__ Window(const View& x, std::int64_t pooled_index) {
    const Shape& shape = x.shape;
    const Place pooled = place_of<Real>(pooled_index, shape.c);
    // The height is even, so the rows of all slices pair up as those of one tall image.
    const std::int64_t row = pooled.pixel / (shape.w / 2);
    const std::int64_t column = pooled.pixel % (shape.w / 2);
#pragma unroll
    for (int corner = 0; corner < corners; ++corner) {
      const std::int64_t pixel = (2 * row + corner / 2) * shape.w + 2 * column + corner % 2;
      offsets_[corner] = pixel * shape.c + pooled.channel;
      values_[corner] = Real::load(x, offsets_[corner]);
    }
  }

  struct Greatest {
    float value;
    int corner;
  };

  /// The first greatest of element `i`; a NaN beats any number.
  [[nodiscard]] __device__ Greatest greatest(int i) const {
    Greatest best{values_[0][i], 0};
#pragma unroll
    for (int corner = 1; corner < corners; ++corner) {
      const float value = values_[corner][i];
      if (!(value <= best.value) && !std::isnan(best.value)) best = {value, corner};
    }
    return best;
  }

  [[nodiscard]] __device__ std::int64_t offset(int corner) const { return offsets_[corner]; }

 private:
  std::array<std::int64_t, corners> offsets_{};
  std::array<typename Real::Pack, corners> values_;
};

/// A thread pools one window.
template <class Real>
__global__ void max_pool(const MaxPool call) {
  for (const std::int64_t index : thread_items(call.y.shape.size() / Real::width)) {
    const Window<Real> window(call.x, index);
    Real::store(call.y, index * Real::width,
                Real::Pack::of([&](int i) { return window.greatest(i).value; }));
  }
}

/// A thread writes all four corners of a window, so nothing needs clearing first.
template <class Real>
__global__ void max_pool_grad(const MaxPoolGrad call) {
  for (const std::int64_t index : thread_items(call.dy.shape.size() / Real::width)) {
    const Window<Real> window(call.x, index);
    const auto dy = Real::load(call.dy, index * Real::width);
#pragma unroll
    for (int corner = 0; corner < Window<Real>::corners; ++corner) {
      const auto share = [&](int i) { return window.greatest(i).corner == corner ? dy[i] : 0; };
      Real::store(call.dx, window.offset(corner), Real::Pack::of(share));
    }
  }
}

/// A thread updates a pack of parameters and its two moments.
template <class Floats>
__global__ void adam(const Adam call) {
  const float step = call.schedule.as<float>()[0];
  const float correction = call.schedule.as<float>()[1];
  for (const std::int64_t index : thread_items(call.parameters.shape.size() / Floats::width)) {
    const std::int64_t offset = index * Floats::width;
    const auto gradients = Floats::load(call.gradients, offset);
    auto parameters = Floats::load(call.parameters, offset);
    auto first = Floats::load(call.first_moments, offset);
    auto second = Floats::load(call.second_moments, offset);
#pragma unroll
    for (int i = 0; i < Floats::width; ++i) {
      adam_update(step, correction, call.weight_decay, gradients[i], parameters[i], first[i],
                  second[i]);
    }
    Floats::store(call.parameters, offset, parameters);
    Floats::store(call.first_moments, offset, first);
    Floats::store(call.second_moments, offset, second);
  }
}

}  // namespace

void enqueue(const Pointwise& call, Queue& queue) {
  const std::int64_t size = call.y.shape.size();
  with_packs(call.y.dtype, size, [&]<class Real>(Real) {
    queue.launch_threads(pointwise<Real>, size / Real::width, call);
  });
}

void enqueue(const Cast& call, Queue& queue) {
  const std::int64_t size = call.y.shape.size();
  with_packs_of<BFloat16>(size, [&]<class Halves>(Halves) {
    using Floats = Halves::Floats;
    queue.launch_threads(call.y.dtype == DType::bf16 ? cast<Floats, Halves> : cast<Halves, Floats>,
                         size / Halves::width, call);
  });
}

void enqueue(const Concat& call, Queue& queue) {
  with_packs(call.y.dtype, std::gcd(call.left.shape.c, call.right.shape.c), [&]<class Real>(Real) {
    queue.launch_threads(concat<Real>, call.y.shape.size() / Real::width, call);
  });
}

void enqueue(const SliceChannels& call, Queue& queue) {
  const int run = std::gcd(call.first, std::gcd(call.x.shape.c, call.y.shape.c));
  with_packs(call.y.dtype, run, [&]<class Real>(Real) {
    queue.launch_threads(slice_channels<Real>, call.y.shape.size() / Real::width, call);
  });
}

void enqueue(const SwapOuterAxes& call, Queue& queue) {
  const Shape& x = call.x.shape;
  with_packs_of<float>(std::gcd(x.n, x.c), [&]<class Floats>(Floats) {
    queue.launch_threads(swap_outer_axes<Floats>, x.size() / Floats::width / Floats::width, call);
  });
}

void enqueue(const MaxPool& call, Queue& queue) {
  with_packs(call.x.dtype, call.x.shape.c, [&]<class Real>(Real) {
    queue.launch_threads(max_pool<Real>, call.y.shape.size() / Real::width, call);
  });
}

void enqueue(const MaxPoolGrad& call, Queue& queue) {
  with_packs(call.x.dtype, call.x.shape.c, [&]<class Real>(Real) {
    queue.launch_threads(max_pool_grad<Real>, call.dy.shape.size() / Real::width, call);
  });
}

void enqueue(const Adam& call, Queue& queue) {
  const std::int64_t size = call.parameters.shape.size();
  with_packs_of<float>(size, [&]<class Floats>(Floats) {
    queue.launch_threads(adam<Floats>, size / Floats::width, call);
  });
}

}  // namespace vqood::kernels::cuda
