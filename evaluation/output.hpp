#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "evaluation/evaluation.hpp"

namespace vqood::evaluation {

/// For a terminal, or a text file.
std::string tables(const Evaluation& evaluation);

std::string json(const Evaluation& evaluation);

/// Each gives an SVG file. Where there is nothing to plot, the file says why.
std::string rejection_plot(const Evaluation& evaluation);
std::string distributions_plot(const Evaluation& evaluation);
std::string roc_plot(const Evaluation& evaluation);
std::string risk_coverage_plot(const Evaluation& evaluation);

/// Writes evaluation.json and all four plots, so that none is left over from an earlier run.
void write_files(const Evaluation& evaluation, const std::filesystem::path& folder);

/// The text with a space for each control character, which neither a terminal nor XML may get.
std::string printable(std::string_view text);

}  // namespace vqood::evaluation
