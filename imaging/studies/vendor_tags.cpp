#include "imaging/studies/vendor_tags.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "imaging/studies/dicom_tags.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/weighting.hpp"

namespace vqood {

namespace {

using namespace tags;

/// Takes up to `count` bytes off the front.
std::string_view take(std::string_view& bytes, std::size_t count) {
  const std::string_view front = bytes.substr(0, count);
  bytes.remove_prefix(front.size());
  return front;
}

/// The `index`th 32-bit integer, or 0 past the end.
std::size_t word(std::string_view bytes, std::size_t index) {
  std::uint32_t value = 0;
  if (bytes.size() >= 4 * (index + 1)) std::memcpy(&value, bytes.data() + 4 * index, 4);
  return value;
}

std::string_view up_to_nul(std::string_view bytes) {
  return bytes.substr(0, bytes.find('\0'));
}

/// The digits that follow `mark`, as in "*ep_b800t".
std::optional<double> number_after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + mark.size());
  const std::size_t end = text.find_first_not_of(decimal_digits);
  if (end < text.size() && text[end] == '_') return {};  // A range, "_b50_800", is not one b.
  return to_number(text.substr(0, end));
}

bool may_be_diffusion(const Fields& image) {
  const std::string_view technique = image.text(scanning_sequence);
  return technique.empty() || has_word(technique, {"EP"}) ||
         has_part(lower_case(image.text(series_description)), {"dwi", "diff"});
}

std::optional<double> makers_b_value(const Fields& image) {
  const std::string maker = lower_case(image.text(manufacturer));
  if (has_part(maker, {"canon", "toshiba"})) return number_after(image.text(image_comments), "b=");
  for (const Tag& tag : {siemens_b, philips_b, uih_b}) {
    if (const auto b = image.number(tag)) return b;
  }
  if (const auto b = csa_b_value(image.bytes(siemens_csa))) return b;
  // Other sequences keep other things in these last two places.
  if (!may_be_diffusion(image)) return {};
  if (const auto b = image.number(ge_b)) return b;
  // All that is left of Siemens' once an anonymiser has removed the private attributes.
  return number_after(image.text(sequence_name), "_b");
}

}  // namespace

std::optional<double> csa_b_value(std::string_view header) {
  const bool second_version = header.starts_with("SV10");
  take(header, second_version ? 16 : 8);
  std::optional<std::size_t> bias;  // The first version adds the first tag's count to each length.
  while (header.size() >= 84) {
    // A tag: its name in 64 bytes, then VM, VR, type, the number of items and a constant.
    const std::string_view name = up_to_nul(take(header, 64));
    const std::size_t items = word(take(header, 20), 3);
    if (!bias) bias = second_version ? 0 : items;
    for (std::size_t item = 0; item < items && !header.empty(); ++item) {
      const std::size_t length = word(take(header, 16), second_version ? 1 : 0) - *bias;
      if (length > header.size()) return {};
      const std::string_view value = take(header, (length + 3) / 4 * 4).substr(0, length);
      if (name == "B_value") return to_number(up_to_nul(value));
    }
  }
  return {};
}

std::optional<float> b_value_of(const Fields& image) {
  std::optional<double> b = image.number(standard_b);
  if (!b) b = makers_b_value(image);
  if (!b) return {};
  // GE adds 1e9 in series of several b-values.
  return as_b_value(*b >= 1e9 && *b < 1e10 ? std::fmod(*b, 1e5) : *b);
}

bool is_isotropic(const Fields& image) {
  const std::vector<double> direction = image.numbers(gradient);
  return image.text(directionality) == "ISOTROPIC" || image.text(philips_direction) == "I" ||
         (!direction.empty() && std::ranges::all_of(direction, [](double x) { return x == 0; }));
}

std::optional<double> philips_scale_slope(const Fields& image_or_frame) {
  std::optional<double> slope = image_or_frame.number(philips_slope);
  if (!slope) slope = image_or_frame.item(philips_frame).number(philips_slope);
  return slope > 0 ? slope : std::nullopt;
}

}  // namespace vqood
