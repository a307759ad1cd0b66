#include "models/vqvae.hpp"

#include <fmt/format.h>

#include "engine/ops/basic.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

constexpr ConvLayer same_size{.kernel = 3, .pad = 1};
constexpr ConvLayer by_two{.kernel = 4, .stride = 2, .pad = 1};

Tensor down(const Scope& scope, Tensor x, int width) {
  return conv(scope, x, width, by_two);
}

Tensor up(const Scope& scope, Tensor x, int width) {
  return conv_transpose(scope, x, width, by_two);
}

Tensor trunk(const Scope& scope, Tensor x, int width) {
  x = conv(scope / "conv", x, width, same_size);
  for (int i = 0; i < 2; ++i) {
    const Scope res = scope / "res" / i;
    x = x + conv(res / "conv2", relu(conv(res / "conv1", relu(x), width / 4, same_size)), width);
  }
  return relu(x);
}

Quantization quantizer(const Scope& scope, Tensor x, const VqVaeSize& size) {
  const Tensor z = conv(scope / "project", x, size.code_dimension);
  return quantize(z, scope.get({"codebook", {size.codes, size.code_dimension}, 0, 0.1F}));
}

Reconstruction vqvae2(const VqVaeSize& size, const Scope& root, Tensor x) {
  const Scope scope = root / "vqvae";
  const int width = size.width;

  Tensor fine = relu(down(scope / "down1", x, width / 2));
  fine = trunk(scope / "enc_bottom", relu(down(scope / "down2", fine, width)), width);
  Tensor coarse = trunk(scope / "enc_top", relu(down(scope / "down3", fine, width / 2)), width);

  const Quantization top = quantizer(scope / "vq_top", coarse, size);
  coarse = trunk(scope / "dec_top", top.quantized, width);
  const Tensor context = up(scope / "dec_top_up", coarse, size.code_dimension);
  const Quantization bottom = quantizer(scope / "vq_bottom", concat(context, fine), size);

  Tensor y = concat(up(scope / "top_up", top.quantized, size.code_dimension), bottom.quantized);
  y = relu(up(scope / "up1", trunk(scope / "dec_bottom", y, width), width / 2));
  return {up(scope / "up2", y, size.channels), {top, bottom}};
}

std::vector<Parameter> parameters_of(const VqVaeSize& size) {
  require(size.width >= 4, "the VQ-VAE2's width, {}, is under 4", size.width);
  return Scope::discover(size.channels, std::bind_front(vqvae2, size));
}

}  // namespace

std::string codebook_name(std::size_t level) {
  return fmt::format("vqvae.vq_{}.codebook", level_names.at(level));
}

VqVaeSize VqVaeSize::of(const StateDict& state) {
  return {.channels = saved_size(state, "vqvae.down1.weight", 1),
          .width = saved_size(state, "vqvae.down2.weight", 0),
          .codes = saved_size(state, codebook_name(0), 0),
          .code_dimension = saved_size(state, codebook_name(0), 1)};
}

VqVae::VqVae(Device& device, VqVaeSize size)
    : size_(size), parameters_(device, parameters_of(size)) {}

VqVae::VqVae(Device& device, const StateDict& state)
    : size_(VqVaeSize::of(state)), parameters_(device, parameters_of(size_), state) {}

Reconstruction VqVae::operator()(Tensor x, Mode mode) const {
  return vqvae2(size_, Scope(x.graph(), parameters_, mode), x);
}

}  // namespace vqood
