#include "evaluation/method.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "support/error.hpp"
#include "support/table.hpp"

namespace vqood::evaluation {

namespace {

Column optional_column(std::string name) {
  return {.name = std::move(name), .required = false};
}

std::string_view read_id(const Table& table, std::size_t row) {
  const std::string_view id = table.text(row, "case");
  if (id.empty()) fail("{}: the case has no id. Give it one, or remove the row.", table.place(row));
  return id;
}

Verdict read_verdict(const Table& table, std::size_t row) {
  const std::string cell = Table::lower_case(table.text(row, "verdict"));
  if (cell.empty()) return Verdict::none;
  if (cell == "in-distribution") return Verdict::trusted;
  if (cell == "out-of-distribution") return Verdict::flagged;
  if (cell == "error") return Verdict::error;
  fail("{}: verdict is \"{:.60}\". It must be in-distribution, out-of-distribution or error.",
       table.place(row), cell);
}

std::optional<double> read_dice(const Table& table, std::size_t row) {
  const std::optional<double> dice = table.number(row, "dice");
  if (dice && (*dice < 0 || *dice > 1)) {
    fail("{}: dice is {}. It must be from 0 to 1.", table.place(row), *dice);
  }
  return dice;
}

Case read_case(const Table& table, std::size_t row, const std::string& column) {
  Case item{.collection = std::string(table.text(row, "collection")),
            .id = std::string(read_id(table, row)),
            .verdict = read_verdict(table, row),
            .label = table.label(row, "label"),
            .prediction = table.number(row, "prediction"),
            .dice = read_dice(table, row)};
  if (item.collection.empty()) item.collection = "unnamed";
  if (item.verdict == Verdict::error) return item;
  const std::optional<double> score = table.number(row, column);
  if (!score) {
    fail(
        "{}: case {} has no {}, and its verdict is not error. Score the cases again, or rank them "
        "by a column that is filled: --by perceptual, say.",
        table.place(row), item.id, column);
  }
  item.score = *score;
  return item;
}

struct Prediction {
  std::size_t row = 0;
  std::optional<double> value;
  std::optional<double> dice;
  std::optional<int> label;
  const Case* match = nullptr;
};

std::map<std::string_view, Prediction> predictions_by_id(const Table& table) {
  std::map<std::string_view, Prediction> predictions;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const Prediction next{row, table.number(row, "prediction"), read_dice(table, row),
                          table.label(row, "label")};
    const auto& [id, first] = *predictions.emplace(read_id(table, row), next).first;
    if (first.value != next.value || first.dice != next.dice || first.label != next.label) {
      fail("{}: case {} has other values than in {}. Keep one row for each case.", table.place(row),
           id, table.place(first.row));
    }
  }
  return predictions;
}

}  // namespace

Method read_method(std::string name, const std::vector<std::filesystem::path>& files,
                   const std::string& column) {
  require(
      Table::lower_case(column) != "p_value",
      "A p_value falls as a case gets stranger. Rank by ood_score, which gives the same order.");
  Method method{.name = std::move(name)};
  for (const std::filesystem::path& file : files) {
    const Table table = Table::read(file, "score file",
                                    {{"case"},
                                     {column},
                                     optional_column("collection"),
                                     optional_column("verdict"),
                                     optional_column("label"),
                                     optional_column("prediction"),
                                     optional_column("dice")});
    require(table.rows() > 0, "{}: the file has a header, but no cases.", file.string());
    for (std::size_t row = 0; row < table.rows(); ++row) {
      method.cases.push_back(read_case(table, row, column));
    }
  }
  return method;
}

void join_predictions(Method& method, const std::filesystem::path& file) {
  const Table table = Table::read(file, "predictions file",
                                  {{"case", {"case_id", "id", "patient_id"}},
                                   {"prediction", {"probability", "score"}},
                                   {"label", {"case_csPCa"}, false},
                                   optional_column("dice")});
  const std::string name = file.string();
  require(table.rows() > 0, "{}: the file has a header, but no cases.", name);
  auto predictions = predictions_by_id(table);
  std::size_t unmatched = 0;
  std::size_t relabelled = 0;
  for (Case& item : method.cases) {
    item.prediction = item.dice = std::nullopt;
    const auto found = predictions.find(item.id);
    if (found == predictions.end()) {
      ++unmatched;
      continue;
    }
    Prediction& prediction = found->second;
    if (prediction.match && prediction.match->collection != item.collection) {
      fail("{}: the collections {} and {} both have a case {}. Give them different ids.",
           table.place(prediction.row), prediction.match->collection, item.collection, item.id);
    }
    prediction.match = &item;
    item.prediction = prediction.value;
    item.dice = prediction.dice;
    relabelled += item.label && prediction.label && item.label != prediction.label;
    if (prediction.label) item.label = prediction.label;
  }
  require(unmatched < method.cases.size(),
          "{}: no id matches. This file has ids such as {}, and the scores such as {}.", name,
          table.text(0, "case"), method.cases.at(0).id);

  const auto unused =
      std::ranges::count_if(predictions, [](const auto& entry) { return !entry.second.match; });
  method.notes.push_back(fmt::format(
      "Predictions and Dice come from {} alone. Cases that it lacks: {}. Its cases that the scores "
      "lack: {}. Labels that it changes: {}.",
      name, unmatched, unused, relabelled));
}

}  // namespace vqood::evaluation
