#include "models/autoencoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/ops/anomaly.hpp"
#include "engine/ops/basic.hpp"
#include "engine/ops/memory.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

using Kind = AutoencoderKind;

constexpr float memory_threshold = 0.0025F;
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

/// What stands between the encoders and the decoders. It notes its levels and their losses.
class Bottleneck {
 public:
  Bottleneck(const AutoencoderSize& size, Scope scope) : size_(size), scope_(std::move(scope)) {}

  Tensor operator()(std::string_view level, Tensor x) {
    const Scope scope = scope_ / fmt::format("vq_{}", level);
    const Tensor z = conv(scope / "project", x, size_.code_dimension);
    if (size_.kind == Kind::plain) return z;
    return size_.kind == Kind::memory ? recall(scope, z) : quantized(scope, level, z);
  }

  Reconstruction finish(Tensor image) { return {image, std::move(levels_), std::move(terms_)}; }

 private:
  Tensor recall(const Scope& scope, Tensor z) {
    // Wide enough for some items to pass the threshold at the start: with none there is no
    // gradient.
    const float spread = 24 / std::sqrt(static_cast<float>(size_.code_dimension));
    const auto [recalled, entropy] =
        read_memory(z, rows(scope, "memory", spread), memory_threshold);
    add("entropy", masked_mean(entropy));
    return recalled;
  }

  Tensor quantized(const Scope& scope, std::string_view level, Tensor z) {
    const bool standard = size_.kind == Kind::vqvae;
    const Quantization result = quantize(z, rows(scope, "codebook", 0.1F), standard);
    levels_.push_back({result, level});
    if (standard) {
      // Means over elements, as the squared error of the image is.
      const float share = 1 / static_cast<float>(size_.code_dimension);
      add("codebook", share * result.compactness);
      add("commitment", share * result.commitment);
    } else {
      add("compactness", result.compactness);
      add("separateness", result.separateness);
      add("commitment", result.commitment);
    }
    return result.quantized;
  }

  [[nodiscard]] Tensor rows(const Scope& scope, const char* name, float spread) const {
    return scope.get({name, {size_.codes, size_.code_dimension}, 0, spread});
  }

  void add(std::string_view name, Tensor term) {
    const auto known = std::ranges::find(terms_, name, &LossTerm::name);
    if (known == terms_.end()) {
      terms_.push_back({name, term});
    } else {
      known->per_slice = known->per_slice + term;
    }
  }

  AutoencoderSize size_;
  Scope scope_;
  std::vector<CodeLevel> levels_;
  std::vector<LossTerm> terms_;
};

/// From the bottom encoder's output to the bottom decoder's input.
Tensor two_levels(const AutoencoderSize& size, const Scope& scope, Tensor fine,
                  Bottleneck& bottleneck) {
  const int width = size.width;
  const Tensor coarse =
      trunk(scope / "enc_top", relu(down(scope / "down3", fine, width / 2)), width);
  const Tensor top = bottleneck("top", coarse);
  const Tensor context =
      up(scope / "dec_top_up", trunk(scope / "dec_top", top, width), size.code_dimension);
  const Tensor bottom = bottleneck("bottom", concat(context, fine));
  return concat(up(scope / "top_up", top, size.code_dimension), bottom);
}

Reconstruction reconstruct(const AutoencoderSize& size, const Scope& root, Tensor x) {
  const Scope scope = root / "vqvae";
  const int width = size.width;
  Bottleneck bottleneck(size, scope);

  x = relu(down(scope / "down1", x, width / 2));
  x = trunk(scope / "enc_bottom", relu(down(scope / "down2", x, width)), width);
  x = size.kind == Kind::vqvae ? bottleneck("bottom", x) : two_levels(size, scope, x, bottleneck);
  x = relu(up(scope / "up1", trunk(scope / "dec_bottom", x, width), width / 2));
  return bottleneck.finish(up(scope / "up2", x, size.channels));
}

std::vector<Parameter> parameters_of(const AutoencoderSize& size) {
  require(size.width >= 4, "the autoencoder's width, {}, is under 4", size.width);
  return Scope::discover(size.channels, std::bind_front(reconstruct, size));
}

Kind saved_kind(const StateDict& state) {
  if (has_saved(state, "vqvae.", ".memory")) return Kind::memory;
  if (!has_saved(state, "vqvae.", ".codebook")) return Kind::plain;
  return has_saved(state, "vqvae.", "_top.") ? Kind::vqvae2 : Kind::vqvae;
}

}  // namespace

std::string codebook_name(std::string_view level) {
  return fmt::format("vqvae.vq_{}.codebook", level);
}

AutoencoderSize AutoencoderSize::of(const StateDict& state) {
  AutoencoderSize size{.channels = saved_size(state, "vqvae.down1.weight", 1),
                       .width = saved_size(state, "vqvae.down2.weight", 0),
                       .code_dimension = saved_size(state, "vqvae.vq_bottom.project.weight", 0),
                       .kind = saved_kind(state)};
  if (size.kind == Kind::plain) return size;
  const std::string rows =
      size.kind == Kind::memory ? "vqvae.vq_bottom.memory" : codebook_name("bottom");
  size.codes = saved_size(state, rows, 0);
  return size;
}

std::vector<std::string_view> AutoencoderSize::levels() const {
  if (kind == Kind::vqvae2) return {"top", "bottom"};
  if (kind == Kind::vqvae) return {"bottom"};
  return {};
}

Autoencoder::Autoencoder(Device& device, AutoencoderSize size)
    : size_(size), parameters_(device, parameters_of(size)) {}

Autoencoder::Autoencoder(Device& device, const StateDict& state)
    : size_(AutoencoderSize::of(state)), parameters_(device, parameters_of(size_), state) {}

Reconstruction Autoencoder::operator()(Tensor x, Mode mode) const {
  return reconstruct(size_, Scope(x.graph(), parameters_, mode), x);
}

}  // namespace vqood
