#pragma once

#include <string>

#include "infer/findings.hpp"

namespace vqood {

// The lines of scores.csv.

inline constexpr const char* disagreement_column = "disagreement";

std::string score_table_header(bool with_disagreement);
std::string score_table_row(const ScoreRow& row, bool with_disagreement);

}  // namespace vqood
