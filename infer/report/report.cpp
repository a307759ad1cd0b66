#include "infer/report/report.hpp"

#include <algorithm>
#include <utility>

#include "infer/report/page.hpp"
#include "infer/report/slice_store.hpp"
#include "support/files.hpp"

namespace vqood {

namespace {

constexpr std::size_t picture_budget = 80'000'000;

/// The value at which the stored uncertainty saturates.
float uncertainty_scale(const ReportSetting& setting, const Outline& outline) {
  const float high = setting.calibration ? setting.calibration->high_uncertainty : 0;
  return high > 0 ? 2 * high : outline.peak_uncertainty;
}

}  // namespace

struct Report::State {
  State(const std::filesystem::path& path, ReportSetting given)
      : setting(std::move(given)), file(path), slices(path, picture_budget) {}

  ReportSetting setting;
  PendingFile file;
  SliceStore slices;
  std::size_t added = 0;
};

Report::Report(const std::filesystem::path& path, ReportSetting setting)
    : state_(std::make_unique<State>(path, std::move(setting))) {
  state_->file.append(page::head(state_->setting));
}

Report::~Report() = default;

void Report::add(const ScoreRow& row) {
  state_->file.append(page::case_record(row));
  ++state_->added;
}

void Report::add(const ScoreRow& row, const Case& scan, const Maps& maps) {
  auto& [setting, file, slices, added] = *state_;
  const Outline outline = outline_case(scan, maps);
  const float scale = uncertainty_scale(setting, outline);
  Pictures pictures(scan, maps, outline, static_cast<int>(setting.task.channels.size()), scale);

  // The most telling slices fit even if every case is flagged, and leave about half if few are.
  const bool flagged = row.verdict && !row.verdict->in_distribution;
  const std::size_t share =
      picture_budget / std::max<std::size_t>(setting.cases, 1) / (flagged ? 1 : 2);
  const int opening = outline.order.front();
  slices.add({.case_index = added},
             page::slice_record(added, opening, pictures.encode_within(opening, share)));

  Claim claim{flagged ? Claim::Tier::flagged : Claim::Tier::other, 1, added};
  for (; claim.rank < scan.extent.slices && slices.wants(claim); ++claim.rank) {
    const int slice = outline.order[claim.rank];
    slices.add(claim, page::slice_record(added, slice, pictures.encode(slice)));
  }
  file.append(page::case_record(row, scan, outline, pictures, scale));
  ++added;
}

void Report::commit() {
  state_->file.append(page::script());
  state_->slices.copy_to(state_->file);
  state_->file.commit();
}

}  // namespace vqood
