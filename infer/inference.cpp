#include "infer/inference.hpp"

#include <spdlog/spdlog.h>

#include <future>
#include <new>

#include "engine/device_failure.hpp"
#include "infer/score_table.hpp"
#include "support/error.hpp"
#include "support/progress.hpp"

namespace vqood {

namespace {

struct CaseRef {
  const Cohort* cohort = nullptr;
  std::string id;
};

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
    result.row.error = error.what();
  } catch (const std::bad_alloc&) {
    result.row.error = too_large(ref.id);
  }
  return result;
}

ScoreRow try_score(Scorer& scorer, ReadCase read) {
  try {
    if (read.scan) read.row.scores = scorer.score(*read.scan);
  } catch (const DeviceFailure& failure) {
    fail("{} The run stops at case {}. Free the GPU, choose another, or pass --device cpu.",
         failure.what(), read.row.id);
  } catch (const Error& error) {
    read.row.error = error.what();
  } catch (const std::bad_alloc&) {
    read.row.error = too_large(read.row.id);
  }
  return read.row;
}

/// Returns how many cases failed.
std::size_t score_all(const std::vector<CaseRef>& cases, const Model& model, const Compute& compute,
                      PendingFile& table) {
  const auto read_ahead = [&](std::size_t i) {
    return std::async(std::launch::async, try_read, std::cref(cases[i]), std::cref(model.task));
  };
  Scorer scorer(model, compute);
  Progress progress("Scoring", cases.size());
  std::size_t failures = 0;
  std::future<ReadCase> next = read_ahead(0);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    ReadCase current = next.get();
    if (i + 1 < cases.size()) next = read_ahead(i + 1);
    const ScoreRow row = try_score(scorer, std::move(current));
    table.append(row.csv());
    if (!row.scores) {
      ++failures;
      progress.print(row.error);
    }
    progress.advance();
  }
  return failures;
}

}  // namespace

bool run_inference(const InferenceOptions& options) {
  const Compute compute = open_compute(options.compute);
  const Model model = load_model(options.model, *compute.device);
  const std::vector<Cohort> cohorts(options.cohorts.begin(), options.cohorts.end());
  std::vector<CaseRef> cases;
  for (const Cohort& cohort : cohorts) {
    for (const std::string& id : cohort.case_ids()) cases.push_back({&cohort, id});
  }

  const std::filesystem::path path = options.out / "scores.csv";
  PendingFile table(path);
  table.append(ScoreRow::csv_header());
  const std::size_t failures = score_all(cases, model, compute, table);
  require(failures < cases.size() || !std::filesystem::exists(path),
          "No case could be scored, so {} is left as an earlier run wrote it.", path.string());
  table.commit();
  spdlog::info("Scored {} of {} cases: {}", cases.size() - failures, cases.size(), path.string());
  return failures == 0;
}

}  // namespace vqood
