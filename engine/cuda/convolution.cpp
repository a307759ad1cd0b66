#include "engine/cuda/convolution.hpp"

#include <fmt/format.h>

#include <array>

namespace vqood::gpu {

std::optional<Convolution> Convolution::of(const kernels::Call& call) {
  const auto product = [](Result result, const kernels::ConvOperands& c, View x, View y) {
    return Convolution{result, c.geometry, x, c.weight, y, c.bias, c.epilogue, c.constant_weight};
  };
  if (const auto* c = std::get_if<kernels::Conv>(&call)) {
    return product(Result::y, *c, c->source, c->result);
  }
  if (const auto* c = std::get_if<kernels::ConvTranspose>(&call)) {
    return product(Result::x, *c, c->result, c->source);
  }
  if (const auto* c = std::get_if<kernels::ConvWeightGrad>(&call)) {
    return Convolution{Result::weight, c->geometry, c->x, c->dweight, c->dy};
  }
  return std::nullopt;
}

const View& Convolution::output() const {
  if (result == Result::weight) return weight;
  return result == Result::x ? x : y;
}

std::string Convolution::text() const {
  constexpr std::array names{"convolution", "transposed convolution", "weight gradient"};
  const auto extent = [](const Shape& s) { return fmt::format("{}x{}x{}x{}", s.n, s.h, s.w, s.c); };
  return fmt::format("{} {} (x {}, weight {}, stride {}, pad {}{}{}{})",
                     real() == DType::bf16 ? "bf16" : "fp32", names[fmt::underlying(result)],
                     extent(x.shape), extent(weight.shape), geometry.stride, geometry.pad,
                     bias ? ", bias" : "", epilogue.addend ? ", addend" : "",
                     epilogue.relu ? ", ReLU" : "");
}

}  // namespace vqood::gpu
