#include "infer/inference.hpp"

#include <spdlog/spdlog.h>

#include <new>

#include "engine/device_failure.hpp"
#include "infer/calibrate.hpp"
#include "infer/read_ahead.hpp"
#include "infer/report/report.hpp"
#include "infer/score_table.hpp"
#include "infer/scorer.hpp"
#include "support/error.hpp"
#include "support/progress.hpp"

namespace vqood {

namespace {

/// A case's row, as far as reading it fills that in, and the case if it could be read.
struct ReadCase {
  ScoreRow row;
  std::optional<Case> scan;
};

std::string too_large(const std::string& id) {
  return fmt::format("Case {}: out of memory. Crop it, or use a machine with more.", id);
}

ReadCase try_read(const CaseRef& ref, const Task& task) {
  ReadCase result{{.id = ref.id}};
  try {
    const CaseInfo info = ref.cohort->describe(ref.id);
    result.row.collection = info.collection;
    result.row.label = info.label;
    result.scan = read_case(*ref.cohort, ref.id, task);
    result.row.label = result.scan->label;
  } catch (const Error& error) {
    result.row.reason = error.what();
  } catch (const std::bad_alloc&) {
    result.row.reason = too_large(ref.id);
  }
  return result;
}

/// Fills in the case's row, and gives its maps if it could be scored.
std::optional<Maps> try_score(Scorer& scorer, const Judge& judge, ReadCase& read) {
  try {
    if (!read.scan) return std::nullopt;
    Findings findings = scorer.score(*read.scan);
    read.row = judge(*read.scan, findings);
    return std::move(findings.maps);
  } catch (const DeviceFailure& failure) {
    fail("{} The run stops at case {}. Free the GPU, choose another, or pass --device cpu.",
         failure.what(), read.row.id);
  } catch (const Error& error) {
    read.row.reason = error.what();
  } catch (const std::bad_alloc&) {
    read.row.reason = too_large(read.row.id);
  }
  return std::nullopt;
}

}  // namespace

bool run_inference(const InferenceOptions& options) {
  const Compute compute = open_compute(options.compute);
  const Model model = load_model(options.model, *compute.device);
  const std::vector<Cohort> cohorts(options.cohorts.begin(), options.cohorts.end());
  const std::vector<CaseRef> cases = all_cases(cohorts);
  const Judge judge(model.calibration, options.false_alarm_rate);
  spdlog::info(judge.description());

  const std::filesystem::path path = options.out / "scores.csv";
  PendingFile table(path);
  table.append(score_table_header());
  std::optional<Report> report;
  if (!options.scores_only) {
    report.emplace(options.out / "report.html",
                   ReportSetting{model.task, "vqood", judge.summary(), cases.size()});
  }
  Scorer scorer(model, compute, report ? Scorer::Output::maps : Scorer::Output::scores);
  std::size_t failures = 0;
  std::size_t flagged = 0;
  {
    Progress progress("Scoring", cases.size());
    read_ahead(
        cases.size(), [&](std::size_t i) { return try_read(cases[i], model.task); },
        [&](ReadCase read) {
          const std::optional<Maps> maps = try_score(scorer, judge, read);
          table.append(score_table_row(read.row));
          if (read.row.verdict && !read.row.verdict->in_distribution) ++flagged;
          if (!maps) {
            ++failures;
            progress.print(read.row.reason);
            if (report) report->add(read.row);
          } else if (report) {
            report->add(read.row, read.scan.value(), *maps);
          }
          progress.advance();
        });
  }
  require(failures < cases.size() || !std::filesystem::exists(path),
          "No case could be scored, so {} is left as an earlier run wrote it.", path.string());
  table.commit();
  if (report) report->commit();
  spdlog::info("Scored {} of {} cases, and flagged {}: {}", cases.size() - failures, cases.size(),
               flagged, path.string());
  return failures == 0;
}

}  // namespace vqood
