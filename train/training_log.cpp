#include "train/training_log.hpp"

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "support/csv.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

/// Readers may count on these and on their order, whatever is trained. Other metrics follow them.
constexpr std::string_view fixed_columns =
    "stage,epoch,split,rate,seconds,loss,dice,perceptual,reconstruction,compactness,separateness,"
    "commitment,codes_top,codes_bottom";

std::vector<std::string> split_at(char separator, const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace

TrainingLog::TrainingLog(std::filesystem::path path)
    : path_(std::move(path)), text_(fmt::format("{}\n", fixed_columns)) {}

void TrainingLog::add(const std::string& stage, const EpochRecord& record) {
  const auto add_row = [&](const char* split, const Metrics& metrics) {
    std::map<std::string, std::string> cells{{"stage", stage},
                                             {"epoch", std::to_string(record.epoch)},
                                             {"split", split},
                                             {"rate", fmt::format("{:.4g}", record.rate)},
                                             {"seconds", fmt::format("{:.2f}", record.seconds)}};
    for (const auto& [name, value] : metrics) {
      if (std::ranges::count(columns(), name) == 0) add_column(name);
      cells[name] = fmt::format("{:.6g}", value);
    }
    std::vector<std::string> row;
    for (const std::string& column : columns()) row.push_back(cells[column]);
    text_ += csv_row(row);
  };
  add_row("train", record.training);
  add_row("val", record.validation);
  flush();
}

void TrainingLog::commit() {
  flush();
  file_->commit();
}

void TrainingLog::restore(std::string text) {
  require(text.starts_with(fixed_columns) && text.ends_with('\n'), "its log is damaged");
  text_ = std::move(text);
}

std::vector<std::string> TrainingLog::columns() const {
  return split_at(',', text_.substr(0, text_.find('\n')));
}

void TrainingLog::add_column(const std::string& name) {
  for (const std::string& line : split_at('\n', std::exchange(text_, {}))) {
    text_ += fmt::format("{},{}\n", line, text_.empty() ? name : "");
  }
  file_.reset();
}

void TrainingLog::flush() {
  if (!file_) {
    file_.emplace(path_, Writers::one).keep_on_failure();
    flushed_ = 0;
  }
  file_->append(std::string_view(text_).substr(flushed_));
  flushed_ = text_.size();
}

}  // namespace vqood
