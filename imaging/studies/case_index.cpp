#include "imaging/studies/case_index.hpp"

#include <fmt/format.h>

#include "imaging/studies/text.hpp"

namespace vqood {

namespace {

std::string loosened(const std::string& name) {
  std::string loose;
  const std::vector<std::string_view> parts = pieces(name, "_");
  for (std::string_view part : parts) {  // A patient's and a study's number may have been joined.
    if (part.ends_with(".0")) part.remove_suffix(2);
    if (!is_digits(part)) return lower_case(name);
    part.remove_prefix(std::min(part.find_first_not_of('0'), part.size() - 1));
    (loose += part) += '_';
  }
  return loose;
}

}  // namespace

CaseIndex::CaseIndex(const std::vector<Study>& studies) {
  for (std::size_t i = 0; i < studies.size(); ++i) {
    ids_.add(studies[i].id, i);
    patients_.add(studies[i].patient, i);
  }
}

void CaseIndex::Names::add(const std::string& name, std::size_t index) {
  exact[name].push_back(index);
  loose[loosened(name)].push_back(index);
}

CaseIndex::Indices CaseIndex::Names::find(const std::string& name) const {
  const auto found = exact.find(safe_id(name));
  return found == exact.end() ? find_loosely(name) : found->second;
}

CaseIndex::Indices CaseIndex::Names::find_loosely(const std::string& name) const {
  const auto found = loose.find(loosened(safe_id(name)));
  return found == loose.end() ? Indices() : found->second;
}

bool CaseIndex::lacks_a_sibling(const Study& study, const std::set<std::string>& names) const {
  const std::string next =
      fmt::format("{}_{}", study.patient, of_patient(study.patient).size() + 1);
  return ids_.exact.contains(study.patient) && !ids_.exact.contains(next) && names.contains(next);
}

}  // namespace vqood
