#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "imaging/studies/study.hpp"

namespace vqood {

/// ".nii.gz", ".mha" and so on, in lower case; empty if the name is not that of a volume.
std::string_view volume_extension(std::string_view file_name);
/// A volume's file name without that extension.
std::string volume_stem(const std::filesystem::path& path);

/// What a volume's path says of it: the case first and the content after it, `case1_t2w.mha`, or
/// either of them in the folder's name, `case1/t2w.mha` and `t2w/case1.mha`.
struct VolumeName {
  std::string id;
  std::string content;         ///< In lower case; empty if the path does not say.
  std::filesystem::path home;  ///< The folder that the case's files share.

  [[nodiscard]] bool is_mask() const;
  /// Nothing for a mask that does not say what it outlines.
  [[nodiscard]] std::optional<MaskKind> mask_kind() const;
  /// As in `case1_b800.nii`.
  [[nodiscard]] std::optional<float> b_value() const;
};

/// `protocol` is the name that dcm2niix has put into the file's, if it has.
VolumeName parse_volume_name(const std::filesystem::path& path, std::string_view protocol = {});

/// The patient in an id that also names a study, as PI-CAI's and BIDS's do; otherwise the id.
std::string patient_in(const std::string& id, const std::filesystem::path& home);

}  // namespace vqood
