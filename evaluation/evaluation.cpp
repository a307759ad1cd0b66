#include "evaluation/evaluation.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "evaluation/sample.hpp"
#include "support/error.hpp"
#include "support/table.hpp"

namespace vqood::evaluation {

namespace {

constexpr std::size_t max_collections = 1000;

void require_collections(const Method& method, const std::vector<std::string>& in_distribution) {
  std::set<std::string_view> known;
  for (const Case& item : method.cases) known.insert(item.collection);
  require(known.size() <= max_collections, "The scores have {} collections; the limit is {}.",
          known.size(), max_collections);
  std::map<std::string, std::string_view> spellings;
  for (const std::string_view name : known) {
    const auto [earlier, is_new] = spellings.emplace(Table::lower_case(name), name);
    require(is_new, "The collections {} and {} differ only in letter case. Spell them alike.",
            earlier->second, name);
  }
  for (const std::string& name : in_distribution) {
    require(known.contains(name), "No collection is called \"{}\". The scores have: {}.", name,
            fmt::join(known, ", "));
  }
}

void require_cases_of(const Method& model, const Method& method) {
  for (const Case& item : model.cases) {
    require(std::ranges::binary_search(method.cases, item.key(), {}, &Case::key),
            "{} has case {} of collection {}, but {} has not. Methods can be compared only on the "
            "same cases.",
            model.name, item.id, item.collection, method.name);
  }
}

void note_what_is_left_out(Method& method, const Figures& figures) {
  const std::vector<Case>& cases = method.cases;
  const auto note = [&](std::size_t count, std::string_view text) {
    if (count > 0)
      method.notes.push_back(fmt::format("{} of {} rows {}", count, cases.size(), text));
  };
  std::size_t errors = 0;
  std::size_t repeats = 0;
  std::size_t unlabelled = 0;
  for (std::size_t row = 0; row < cases.size(); ++row) {
    const Case& item = cases[row];
    errors += item.verdict == Verdict::error;
    repeats += row > 0 && item.key() == cases[row - 1].key();
    unlabelled += item.verdict != Verdict::error && !(item.label && item.prediction);
  }
  note(errors, "are errors. They count as not trusted, and are in no other figure.");
  note(repeats,
       "repeat a case. They are pooled, and resampled together. If the files hold different "
       "methods, add --compare.");
  note(unlabelled, "lack a label or a prediction, and are in no figure that needs both.");
  if (figures.has_labels() && figures.classification_risk.cases == 0) {
    method.notes.emplace_back("There is no classification risk: some predictions lie outside 0-1.");
  }
}

/// A note that holds for all methods is given once, and any other under its method's name.
std::vector<std::string> merge_notes(const std::vector<Method>& methods) {
  std::vector<std::string> notes;
  for (const Method& method : methods) {
    for (const std::string& note : method.notes) {
      const auto has_it = [&](const Method& other) {
        return std::ranges::count(other.notes, note);
      };
      if (!std::ranges::all_of(methods, has_it)) {
        notes.push_back(fmt::format("{}: {}", method.name, note));
      } else if (&method == &methods.front()) {
        notes.push_back(note);
      }
    }
  }
  return notes;
}

}  // namespace

Evaluation evaluate(std::vector<Method> methods, const Options& options) {
  require(!methods.empty(), "There is no method to evaluate.");
  for (Method& method : methods) {
    require(std::ranges::count(methods, method.name, &Method::name) == 1,
            "Two methods are called {}. Give each its own name.", method.name);
    require(
        std::ranges::count(method.cases, Verdict::error, &Case::verdict) < std::ssize(method.cases),
        "{}: every case is an error. The score file's reason column says why.", method.name);
    std::ranges::sort(method.cases, {}, &Case::fields);
    if (&method == &methods.front()) continue;
    require_cases_of(methods.front(), method);
    require_cases_of(method, methods.front());
  }
  require_collections(methods.front(), options.in_distribution);

  Evaluation result{.options = options};
  for (Method& method : methods) {
    Figures& figures = result.methods.emplace_back(
        measure_cases(method.cases, options.in_distribution, options.resampling));
    figures.name = method.name;
    figures.extras = method.extras;
    note_what_is_left_out(method, figures);
  }
  result.notes = merge_notes(methods);
  if (result.methods.front().detections.empty()) {
    result.notes.emplace_back(
        "For AUROC and FPR, name the collections like the training data with --in-distribution, "
        "and have at least one other.");
  }
  return result;
}

}  // namespace vqood::evaluation
