#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "data/cohort.hpp"
#include "imaging/studies/study.hpp"

namespace vqood {

/// What a study goes by in a cohort file.
struct CaseName {
  std::string id;
  std::string patient;
  std::string fingerprint;
  bool id_was_taken = false;  ///< Whether another study of the cohort had this one's own id first.
};

std::vector<CaseName> own_names(const std::vector<Study>& studies);

/// Random names in place of `names`. The key file gives a patient or a study the name that it had
/// before, and is written if there are new ones.
std::vector<CaseName> pseudonyms(const std::vector<CaseName>& names,
                                 const std::filesystem::path& key);

bool is_pseudonymous(const CaseInfo& info);

/// Fails unless the key has the pseudonyms of these cases. Another key would name them anew.
void require_key_to(const std::vector<CaseInfo>& cases, const std::filesystem::path& key);

/// Nothing for a study that is among the `earlier` cases, or earlier in the list. Any other gets an
/// id that is free.
std::vector<std::optional<CaseName>> place_among(const std::vector<CaseName>& names,
                                                 const std::vector<CaseInfo>& earlier);

}  // namespace vqood
