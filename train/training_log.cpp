#include "train/training_log.hpp"

#include <algorithm>
#include <array>

#include "support/csv.hpp"

namespace vqood {

namespace {

constexpr std::array metric_columns{"loss",           "dice",        "perceptual",
                                    "reconstruction", "compactness", "separateness",
                                    "commitment",     "codes_top",   "codes_bottom"};

}  // namespace

TrainingLog::TrainingLog(const std::filesystem::path& path) : file_(path) {
  std::vector<std::string> header{"stage", "epoch", "split", "rate", "seconds"};
  header.insert(header.end(), metric_columns.begin(), metric_columns.end());
  file_.append(csv_row(header));
}

void TrainingLog::add(const std::string& stage, const EpochRecord& record) {
  const auto add_row = [&](const char* split, const Metrics& metrics) {
    std::vector<std::string> cells{stage, std::to_string(record.epoch), split,
                                   fmt::format("{:.4g}", record.rate),
                                   fmt::format("{:.2f}", record.seconds)};
    for (const char* column : metric_columns) {
      const auto found = std::ranges::find(metrics, column, &Metric::name);
      cells.push_back(found == metrics.end() ? "" : fmt::format("{:.6g}", found->value));
    }
    file_.append(csv_row(cells));
  };
  file_.keep_on_failure();
  add_row("train", record.training);
  add_row("val", record.validation);
}

}  // namespace vqood
