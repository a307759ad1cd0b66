// Chooses how each convolution is computed, from its shapes and the CPU's instructions alone.

#include "kernels/cpu/convolution.hpp"

#include "kernels/cpu/onednn.hpp"
#include "kernels/cpu/winograd.hpp"

namespace vqood::kernels::cpu {

namespace {

/// AMX multiplies so fast that Winograd's transforms would cost more than they save.
bool suits_winograd(ConvGeometry geometry, Shape weight, DType real) {
  const int size = geometry.stride + 2;
  return geometry.stride <= 2 && geometry.pad == 1 && weight.h == size && weight.w == size &&
         weight.n % winograd_channels == 0 && weight.c % winograd_channels == 0 &&
         (real == DType::f32 || !has_amx());
}

PreparedCall prepare_product(const ConvOperands& call, bool transposed) {
  if (suits_winograd(call.geometry, call.weight.shape, call.source.dtype)) {
    if (auto prepared = prepare_winograd(call, transposed)) return *prepared;
  }
  return prepare_direct(call, transposed);
}

}  // namespace

PreparedCall prepare(const Conv& call) {
  return prepare_product(call, false);
}

PreparedCall prepare(const ConvTranspose& call) {
  return prepare_product(call, true);
}

PreparedCall prepare(const ConvWeightGrad& call) {
  if (suits_winograd(call.geometry, call.dweight.shape, call.x.dtype)) {
    if (auto prepared = prepare_winograd(call)) return *prepared;
  }
  return prepare_direct(call);
}

}  // namespace vqood::kernels::cpu
