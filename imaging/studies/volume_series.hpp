#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "imaging/studies/series.hpp"

namespace vqood {

/// Where a series lies in a volume file.
struct VolumeSource {
  std::filesystem::path path;
  std::vector<float> b_values;         ///< One for each volume, or none.
  std::optional<std::size_t> channel;  ///< Which volume, where the file holds several contrasts.
};

/// A series whose contrast is settled.
Series volume_series(VolumeSource source, Contrast contrast);

/// The file beside a volume that has its stem and this extension, or an empty path.
std::filesystem::path sidecar_of(const std::filesystem::path& volume, std::string_view extension);
/// Those of a .bval file; none if the path is empty.
std::vector<float> read_b_values(const std::filesystem::path& path);

/// Of a study of volumes: its id, and samples of a file that stay the same when it is moved.
std::string volume_fingerprint(const std::string& id, const std::filesystem::path& image);

}  // namespace vqood
