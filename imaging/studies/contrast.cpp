#include "imaging/studies/contrast.hpp"

#include <algorithm>

#include "imaging/studies/text.hpp"

namespace vqood {

namespace {

/// Siemens names an acquired image after its b-value, *ep_b800t, and a computed one after the range
/// that it was fitted to, *ep_b50_800.
bool names_a_range_of_b(std::string_view sequence_name) {
  const std::vector<std::string_view> words = words_of(sequence_name);
  if (words.size() < 3) return false;
  const std::string_view low = words[words.size() - 2];
  return low.starts_with('b') && is_digits(low.substr(1)) && is_digits(words.back());
}

bool is_described_as_adc(std::string_view description) {
  const auto names_it = [](std::string_view word) {
    return word.starts_with("adc") || word.starts_with("dadc") || word.ends_with("adc");
  };
  return std::ranges::any_of(words_of(description), names_it) ||
         has_part(description, {"apparent"});
}

bool is_diffusion(const Acquisition& a, std::span<const float> b_values) {
  // Philips states a b-value of 0 for every image, so that alone is no sign.
  if (!b_values.empty() && (b_values.back() > 0 || has_word(a.technique, {"ep"}))) return true;
  return has_word(a.image_type, {"diffusion", "tracew"}) ||
         has_part(a.description, {"dwi", "diff", "hbv", "highb", "high_b", "high-b", "bval"}) ||
         has_word(a.description, {"b0", "sb0"}) || has_part(a.description, {"b=0"});
}

/// The protocol of an acquired series may be named after what is computed from it, so words count
/// only where all the b-values are high. The suffix is Siemens' own.
bool is_computed(const Acquisition& a, std::span<const float> b_values) {
  if (b_values.size() == 1 && a.description.ends_with("calc_bval")) return true;
  if (b_values.front() < 1000) return false;
  return has_part(a.description, {"calc", "comp", "synth", "cdwi", "sdwi", "magic"}) ||
         (b_values.front() > 1000 && a.is_processed());
}

bool is_t2(const Acquisition& a) {
  if (has_part(a.description, {"t2star", "t2*", "map", "flair"})) return false;
  if (a.echo_time > 0 && a.repetition_time > 0) {
    return a.echo_time >= 60 && a.repetition_time >= 1000 && !has_word(a.technique, {"ep", "gr"});
  }
  // PI-CAI names its other two T2 files after their planes alone.
  return has_part(a.description, {"t2"}) ||
         is_one_of(a.description, {"ax", "axial", "tra", "sag", "cor"});
}

}  // namespace

bool Acquisition::is_derived() const {
  return image_type.starts_with("derived");
}

bool Acquisition::is_processed() const {
  return is_derived() && !has_word(image_type, {"tracew"});
}

bool Acquisition::is_uncorrected_copy() const {
  return description.starts_with("orig:") || description.starts_with("orig ") ||
         description.ends_with("_nd");
}

bool Acquisition::is_fat_suppressed() const {
  return has_word(technique, {"fs", "sfs", "fat", "ir"}) ||
         has_word(description, {"fs", "fatsat", "spair", "spir", "stir", "tirm", "dixon"});
}

std::optional<Contrast> declared_contrast(const Acquisition& acquisition) {
  const std::string& type = acquisition.image_type;
  if (has_word(type, {"eadc", "exp"})) return Contrast::other;
  if (has_word(type, {"adc"})) return Contrast::adc;
  if (has_word(type, {"fa", "colfa", "tensor", "localizer", "projection", "mip", "screen", "p",
                      "phase", "real", "imaginary"})) {
    return Contrast::other;
  }
  if (has_word(type, {"calc"})) return Contrast::high_b;
  return {};
}

Contrast contrast_of(const Acquisition& a, std::span<const float> b_values) {
  if (const auto declared = declared_contrast(a)) return *declared;
  if (has_word(a.description, {"loc", "localizer", "localiser", "scout", "survey"})) {
    return Contrast::other;
  }
  if (b_values.size() < 2) {
    if (has_part(a.description, {"eadc", "exponential"})) return Contrast::other;
    if (is_described_as_adc(a.description)) return Contrast::adc;
  }
  if (!is_diffusion(a, b_values)) return is_t2(a) ? Contrast::t2w : Contrast::other;
  const bool acquired =
      !b_values.empty() && !names_a_range_of_b(a.sequence_name) && !is_computed(a, b_values);
  return acquired ? Contrast::diffusion : Contrast::high_b;
}

}  // namespace vqood
