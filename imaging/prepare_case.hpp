#pragma once

#include <optional>

#include "data/packed_case.hpp"
#include "imaging/find_gland.hpp"
#include "imaging/preparation.hpp"
#include "imaging/studies/study.hpp"

namespace vqood {

/// Reads a study and makes a case of it. The segmenter serves only if the study has no gland mask.
/// Fails, naming the case and the cause. Any number of threads may call it, if the segmenter
/// allows.
CaseRecord prepare_case(const Study& study, const Preparation& preparation,
                        const std::optional<Segmenter>& segmenter);

/// For the terminal: what a prepared case was made from, and what is amiss with it.
std::string summary_of(const CaseInfo& info);

}  // namespace vqood
