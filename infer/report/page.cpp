#include "infer/report/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "infer/report/assets.hpp"
#include "infer/report/base64.hpp"

namespace vqood::page {

namespace {

/// With floats for doubles, numbers print in half the digits.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, float>;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// With no `<` in it, no text can end the element.
std::string json_element(std::string_view kind, const Json& value) {
  std::string text;
  for (const char letter : value.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  return fmt::format("<script type=\"application/json\" data-{}>{}</script>\n", kind, text);
}

std::string_view status(const ScoreRow& row) {
  if (!row.scores) return "error";
  if (!row.verdict) return "unjudged";
  return row.verdict->in_distribution ? "passed" : "flagged";
}

Json describe(const ScoreRow& row) {
  Json record{{"id", row.id},
              {"collection", row.collection},
              {"label", or_null(row.label)},
              {"status", status(row)},
              {"reason", row.reason}};
  if (!row.scores) return record;
  record["prediction"] = row.scores->prediction;
  record["dice"] = or_null(row.scores->dice);
  record["perceptual"] = or_null(row.scores->perceptual);
  record["reconstruction"] = or_null(row.scores->reconstruction);
  if (!row.verdict) return record;
  record["score"] = row.verdict->ood_score;
  record["p"] = row.verdict->p_value;
  for (const auto& [evidence, deviations] : row.verdict->evidence) {
    record["evidence"].push_back(Json::array({evidence, std::round(deviations * 10) / 10}));
  }
  return record;
}

/// For each slice, its uncertainty as a percentage of the greatest, and a bit for each thing in it.
Json describe(const std::vector<SliceContent>& slices) {
  const float most = std::ranges::max(slices, {}, &SliceContent::uncertainty).uncertainty;
  Json profile;
  for (const SliceContent& slice : slices) {
    profile["uncertainty"].push_back(most > 0 ? std::lround(slice.uncertainty / most * 100) : 0);
    profile["marks"].push_back((slice.gland ? 1 : 0) | (slice.target ? 2 : 0) |
                               (slice.predicted ? 4 : 0) | (slice.reconstructed ? 8 : 0));
  }
  return profile;
}

}  // namespace

std::string head(const ReportSetting& setting) {
  Json run{{"method", setting.method},
           {"channels", setting.task.channels},
           {"target", setting.task.target},
           {"hasGland", setting.task.kind == TaskKind::lesion}};
  if (const auto& calibration = setting.calibration) {
    run["calibration"] = {{"scores", calibration->scores},
                          {"rate", calibration->false_alarm_rate},
                          {"interval", calibration->rate_interval},
                          {"threshold", calibration->threshold},
                          {"highUncertainty", calibration->high_uncertainty}};
  }
  return fmt::format(fmt::runtime(assets::markup.text), fmt::arg("style", assets::style.text),
                     fmt::arg("style_hash", base64(assets::style.sha256)),
                     fmt::arg("script_hash", base64(assets::script.sha256))) +
         json_element("run", run);
}

std::string case_record(const ScoreRow& row) {
  return json_element("case", describe(row));
}

std::string case_record(const ScoreRow& row, const Case& scan, const Outline& outline,
                        const Pictures& pictures, float uncertainty_scale) {
  const auto& spacing = scan.info.spacing;
  Json record = describe(row);
  record["view"] = {{"height", pictures.height()},
                    {"width", pictures.width()},
                    {"step", pictures.step()},
                    {"top", outline.crop.top},
                    {"left", outline.crop.left},
                    {"pixelAspect", spacing ? (*spacing)[2] / (*spacing)[1] : 1},
                    {"hasTarget", scan.has_target},
                    {"opening", outline.order.front()},
                    {"peakUncertainty", outline.peak_uncertainty},
                    {"uncertaintyUnit", uncertainty_scale / Pictures::uncertainty_levels},
                    {"profile", describe(outline.slices)}};
  return json_element("case", record);
}

std::string script() {
  return fmt::format("<script>{}</script>\n", assets::script.text);
}

std::string slice_record(std::size_t case_index, int slice, std::string_view pictures) {
  return fmt::format("<script type=\"text/plain\" id=\"slice-{}-{}\">{}</script>\n", case_index,
                     slice, pictures);
}

}  // namespace vqood::page
