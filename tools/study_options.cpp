#include "tools/study_options.hpp"

#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "support/error.hpp"
#include "support/files.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

void give_masks(std::vector<Study>& studies, const fs::path& source, MaskKind kind) {
  if (source.empty()) return;
  const auto mask = kind == MaskKind::gland ? &Study::gland : &Study::lesion;
  if (!fs::is_directory(source)) {
    require_input_file(source, "mask");
    require(studies.size() == 1,
            "{}: this is one mask, and there are {} studies. Give a folder of masks that are named "
            "after the cases.",
            source.string(), studies.size());
    studies.front().*mask = source;
    return;
  }
  const std::vector<fs::path> found = find_masks(source, kind, studies);
  for (std::size_t i = 0; i < studies.size(); ++i) {
    if (!found[i].empty()) studies[i].*mask = found[i];
  }
  if (const auto missing = std::ranges::count_if(found, &fs::path::empty); missing > 0) {
    const Study& first = studies[std::ranges::find_if(found, &fs::path::empty) - found.begin()];
    spdlog::warn("Warning: {} has no mask for {} of {} cases, such as {}.", source.string(),
                 missing, studies.size(), first.id);
  }
}

}  // namespace

void StudyOptions::add_to(CLI::App& app) {
  const auto add = [&](const char* name, auto& value, const char* type, const char* help) {
    app.add_option(name, value, help)->type_name(type);
  };
  add("--gland", gland, "PATH", "A study's gland mask, or a folder of them named after the cases");
  add("--lesion", lesion, "PATH", "Likewise for lesions");
  add("--labels", labels, "FILE.csv", "The studies' labels and collections");
  add("--segmenter", segmenter, "MODEL", "Makes the gland masks that studies lack");
  add("--t2w", series.t2w, "SERIES", "The T2 series, by number or by a part of its description");
  add("--diffusion", series.diffusion, "SERIES,...", "Likewise for the diffusion series");
}

bool StudyOptions::any() const {
  return !(gland.empty() && lesion.empty() && labels.empty() && segmenter.empty() &&
           series.t2w.empty() && series.diffusion.empty());
}

void annotate(std::vector<Study>& studies, const StudyOptions& options) {
  if (!options.labels.empty()) apply_labels(studies, options.labels);
  give_masks(studies, options.gland, MaskKind::gland);
  give_masks(studies, options.lesion, MaskKind::lesion);
}

}  // namespace vqood
