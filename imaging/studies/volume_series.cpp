#include "imaging/studies/volume_series.hpp"

#include "imaging/studies/mapped_file.hpp"
#include "imaging/studies/text.hpp"
#include "imaging/studies/volume_names.hpp"
#include "imaging/studies/weighting.hpp"
#include "support/error.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

/// A file's own name may hold a patient's.
std::string mention_of(Contrast contrast) {
  if (contrast == Contrast::t2w) return "the T2 file";
  if (contrast == Contrast::adc) return "the ADC file";
  return contrast == Contrast::other ? "the chosen file" : "the diffusion file";
}

Image read_source(const VolumeSource& source, std::optional<float> b, const std::string& name) {
  std::vector<Image> volumes = read_volumes(source.path, name);
  if (source.channel) {
    require(*source.channel < volumes.size(), "{} has fewer channels than dataset.json lists.",
            name);
    return std::move(volumes[*source.channel]);
  }
  if (!b) {
    require(volumes.size() == 1,
            "{} holds {} volumes. Diffusion needs a .bval file of the same name beside it, and "
            "several contrasts a dataset.json.",
            name, volumes.size());
    return std::move(volumes.front());
  }
  require(volumes.size() == source.b_values.size(),
          "{} holds {} volumes, but has {} b-values. Check its .bval file.", name, volumes.size(),
          source.b_values.size());
  std::vector<Image> directions;
  for (std::size_t i = 0; i < volumes.size(); ++i) {
    if (source.b_values[i] == *b) directions.push_back(std::move(volumes[i]));
  }
  return geometric_mean(std::move(directions));
}

}  // namespace

Series volume_series(VolumeSource source, Contrast contrast) {
  Series series{.summary = {.series = as_utf8(source.path.filename().native()),
                            .b_values = merge_b_values(source.b_values)},
                .mention = mention_of(contrast),
                .contrast = contrast};
  series.read = [source = std::move(source), name = series.mention](std::optional<float> b) {
    return read_source(source, b, name);
  };
  return series;
}

fs::path sidecar_of(const fs::path& volume, std::string_view extension) {
  const fs::path path = volume.parent_path() / (volume_stem(volume) += extension);
  std::error_code error;
  return fs::is_regular_file(path, error) ? path : fs::path();
}

std::vector<float> read_b_values(const fs::path& path) {
  constexpr std::string_view name = "the .bval file";
  if (path.empty()) return {};
  return parse_b_values(MappedFile(path, name).bytes(), name);
}

std::string volume_fingerprint(const std::string& id, const fs::path& image) {
  constexpr std::size_t sample = 8192;
  try {
    const MappedFile file(image, "");
    const std::string_view bytes = file.bytes();
    return digest({id, std::to_string(bytes.size()), bytes.substr(0, sample),
                   bytes.substr(bytes.size() / 2, sample)});
  } catch (const Error&) {  // Reading the study will say why.
    return digest({id});
  }
}

}  // namespace vqood
