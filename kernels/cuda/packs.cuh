#pragma once

// Neighbouring elements that a thread moves in one access, and works on as floats.

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/cuda/hardware.cuh"
#include "kernels/scalar_math.hpp"

namespace vqood::kernels::cuda {

template <int Width>
struct Pack {
  std::array<float, Width> values{};

  /// The pack of element(0), element(1), ...
  template <class Element>
  __device__ static Pack of(Element element) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < Width; ++i) pack.values[i] = element(i);
    return pack;
  }

  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }

  __device__ friend Pack operator+(const Pack& a, const Pack& b) {
    return of([&](int i) { return a[i] + b[i]; });
  }
  __device__ friend Pack operator-(const Pack& a, const Pack& b) {
    return of([&](int i) { return a[i] - b[i]; });
  }
  __device__ friend Pack operator*(const Pack& a, const Pack& b) {
    return of([&](int i) { return a[i] * b[i]; });
  }
  __device__ friend Pack operator*(float a, const Pack& b) {
    return of([&](int i) { return a * b[i]; });
  }
};

/// start + a . b
template <int Width>
__device__ float add_dot(float start, const Pack<Width>& a, const Pack<Width>& b) {
#pragma unroll
  for (int i = 0; i < Width; ++i) start += a[i] * b[i];
  return start;
}

/// Loads and stores packs of `Width` elements of type T, at offsets that are multiples of `Width`.
/// Stores go to global memory only.
template <class T, int Width>
struct Packs {
  using Pack = cuda::Pack<Width>;
  /// Packs of the same width, for operands that are always f32.
  using Floats = Packs<float, Width>;
  using Element = T;
  static constexpr int width = Width;

  __device__ static Pack load(const T* from) {
    return unpack(*reinterpret_cast<const Stored*>(from));
  }
  __device__ static Pack load(const View& view, std::int64_t offset) {
    return load(view.as<T>() + offset);
  }
  /// For data that should not push other data out of the caches.
  __device__ static Pack load_once(const View& view, std::int64_t offset) {
    return unpack(read_once(reinterpret_cast<const Stored*>(view.as<T>() + offset)));
  }

  __device__ static void store(T* to, const Pack& pack) {
    Stored stored;
#pragma unroll
    for (int i = 0; i < words; ++i) {
      if constexpr (paired) {
        stored.word[i] = round_to_bf16_pair(pack[2 * i], pack[2 * i + 1]);
      } else {
        stored.word[i] = T(pack[i]);
      }
    }
    write_whole(reinterpret_cast<Stored*>(to), stored);
  }
  __device__ static void store(const View& view, std::int64_t offset, const Pack& pack) {
    store(view.as<T>() + offset, pack);
  }

 private:
  static constexpr bool paired = std::is_same_v<T, BFloat16> && Width > 1;
  static constexpr int words = paired ? Width / 2 : Width;

  /// Its alignment is what lets the compiler move it with one instruction.
  struct alignas(sizeof(T) * Width < 16 ? sizeof(T) * Width : 16) Stored {
    std::array<std::conditional_t<paired, std::uint32_t, T>, words> word;
  };

  __device__ static Pack unpack(const Stored stored) {
    return Pack::of([&](int i) {
      if constexpr (paired) {
        const std::uint32_t pair = stored.word[i / 2];
        return float_from_bits(i % 2 == 0 ? pair << 16U : pair & 0xffff0000U);
      } else {
        return static_cast<float>(stored.word[i]);
      }
    });
  }
};

/// Calls `function` with Packs<T, Width> if that width divides `run`, else with single elements.
template <class T, int Width = 16 / sizeof(T), class Function>
void with_packs_of(std::int64_t run, Function function) {
  run % Width == 0 ? function(Packs<T, Width>{}) : function(Packs<T, 1>{});
}

/// The same for 16 bytes of a real type.
template <class Function>
void with_packs(DType dtype, std::int64_t run, Function function) {
  with_real_type(dtype, [&]<class T>(T) { with_packs_of<T>(run, function); });
}

template <class Real>
__device__ Real::Pack apply_epilogue(const Epilogue& epilogue, std::int64_t offset,
                                     typename Real::Pack value) {
  if (epilogue.addend) value = value + Real::load(epilogue.addend, offset);
  return Real::Pack::of([&](int i) { return epilogue.relu ? relu(value[i]) : value[i]; });
}

/// Where a tensor's `index`th pack lies.
struct Place {
  std::int64_t offset;
  std::int64_t pixel;
  int channel;
};

template <class Real>
__device__ Place place_of(std::int64_t index, int channels) {
  const std::int64_t offset = index * Real::width;
  const std::int64_t pixel = offset / channels;
  return {offset, pixel, static_cast<int>(offset - pixel * channels)};
}

}  // namespace vqood::kernels::cuda
