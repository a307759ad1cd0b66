#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "infer/report/outline.hpp"
#include "infer/report/pictures.hpp"
#include "infer/report/report.hpp"

/// The pieces of report.html, in the order of the file. Users' text is written only as JSON, and
/// the scripts show it only through text nodes.
namespace vqood::page {

/// The markup, the styles and what holds for the whole run.
std::string head(const ReportSetting& setting);
std::string case_record(const ScoreRow& row);
std::string case_record(const ScoreRow& row, const Case& scan, const Outline& outline,
                        const Pictures& pictures, float uncertainty_scale);
/// It comes before the slices, so that the page shows while they are still being read.
std::string script();
std::string slice_record(std::size_t case_index, int slice, std::string_view pictures);

}  // namespace vqood::page
