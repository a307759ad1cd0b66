#pragma once

#include <optional>
#include <span>
#include <string>

namespace vqood {

enum class Contrast {
  other,
  t2w,
  diffusion,  ///< Acquired, and of known b: fit to take an ADC from.
  adc,
  high_b,  ///< Computed by the scanner, or of unknown b.
};

/// What a DICOM header, a converter's sidecar or a file's name says of a series. Text is in lower
/// case, and what is not known is empty or 0.
struct Acquisition {
  std::string description;
  std::string image_type;
  std::string technique;  ///< The scanning sequence and its options: "se", "ep", "fs" and so on.
  std::string sequence_name;
  double echo_time = 0;  ///< In ms, as is the next.
  double repetition_time = 0;
  bool three_d = false;

  [[nodiscard]] bool is_derived() const;
  /// Derived, and not merely as Siemens' acquired trace images are.
  [[nodiscard]] bool is_processed() const;
  /// GE and Siemens can keep one, from before their filters and their distortion correction.
  [[nodiscard]] bool is_uncorrected_copy() const;
  [[nodiscard]] bool is_fat_suppressed() const;
};

/// What an image is, if its type alone says so. Such images may share a series with others.
std::optional<Contrast> declared_contrast(const Acquisition& acquisition);

/// `b_values` are the distinct ones of the series, ascending.
Contrast contrast_of(const Acquisition& acquisition, std::span<const float> b_values);

}  // namespace vqood
