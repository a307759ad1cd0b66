#include "tools/compare/scoring.hpp"

#include <spdlog/spdlog.h>

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "support/checksum.hpp"
#include "support/files.hpp"
#include "tools/infer/inference.hpp"

namespace vqood {

namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// A missing file counts as an empty one.
std::string file_checksum(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<char> block(std::size_t{1} << 20);
  Checksum sum;
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    sum.add(std::span(block).first(file.gcount()));
  }
  return sum.text();
}

}  // namespace

CohortScorer::CohortScorer(fs::path cohort, ComputeOptions compute)
    : cohort_(std::move(cohort)),
      cohort_checksum_(file_checksum(cohort_)),
      compute_(std::move(compute)) {}

Scoring CohortScorer::score(const fs::path& model) const {
  const fs::path folder = model.parent_path();
  const fs::path note_path = folder / "scoring.json";
  const auto checksums = [&] {
    return Json{{"model", file_checksum(model)},
                {"cohort", cohort_checksum_},
                {"scores", file_checksum(folder / "scores.csv")}};
  };
  try {
    const Json note = Json::parse(std::ifstream(note_path));
    if (note.at("checksums") == checksums()) {
      spdlog::info("Its scores are there already.");
      return {note.at("seconds"), note.at("complete")};
    }
  } catch (const Json::exception&) {
    spdlog::debug("{} is missing or damaged.", note_path.string());
  }

  const auto start = std::chrono::steady_clock::now();
  const bool complete = run_inference({.model = model,
                                       .inputs = {cohort_},
                                       .out = folder,
                                       .scores_only = true,
                                       .compute = compute_});
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const Json note{{"checksums", checksums()}, {"seconds", taken.count()}, {"complete", complete}};
  PendingFile file(note_path);
  file.append(note.dump(2) + "\n");
  file.overwrite();
  return {taken.count(), complete};
}

}  // namespace vqood
