#pragma once

#include <string>

#include "infer/findings.hpp"

namespace vqood {

// The lines of scores.csv.

std::string score_table_header();
std::string score_table_row(const ScoreRow& row);

}  // namespace vqood
