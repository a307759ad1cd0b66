#include "data/split.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>

#include "support/error.hpp"
#include "support/random.hpp"

namespace vqood {

namespace {

constexpr double validation_share = 0.2;

struct Patient {
  std::vector<std::size_t> cases;
  Stratum stratum = Stratum::no_target;  ///< The highest among the cases.
  std::optional<Side> side;
  bool trained_on = false;
};

void keep_stated_side(Patient& patient, const CaseInfo& info, const std::string& file) {
  if (info.split.empty()) return;
  require(info.split == "train" || info.split == "val",
          "{}: case '{}': the attribute 'split' is '{}'. Store 'train' or 'val', and keep test "
          "cases in another file.",
          file, info.id, info.split);
  const Side side = info.split == "train" ? Side::training : Side::validation;
  require(patient.side.value_or(side) == side,
          "{}: case '{}': its 'split' is '{}', but another case of patient '{}' is on the other "
          "side. Give all of a patient's cases the same split.",
          file, info.id, info.split, info.patient);
  patient.side = side;
}

std::vector<Patient> group_by_patient(const std::vector<SplitCase>& cases,
                                      const std::string& file) {
  std::vector<Patient> patients;
  std::map<std::string, std::size_t> places;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const CaseInfo& info = cases[index].info;
    // A first visit is often named after the person, and only later ones state a patient.
    const auto [place, is_new] =
        places.try_emplace(info.patient.empty() ? info.id : info.patient, patients.size());
    Patient& patient = is_new ? patients.emplace_back() : patients[place->second];
    patient.cases.push_back(index);
    patient.stratum = std::max(patient.stratum, cases[index].stratum);
    patient.trained_on = patient.trained_on || cases[index].trained_on;
    keep_stated_side(patient, info, file);
  }
  return patients;
}

/// Gives sides to the stratum's free patients. The strata above it have theirs, and count towards
/// the share, so that roundings do not add up and each side gets the best cases to be had.
void split_stratum(std::vector<Patient>& patients, Stratum stratum, long& drawn,
                   long& drawn_for_validation) {
  const auto lacks = [&](Side side) {
    return std::ranges::none_of(
        patients, [&](const Patient& p) { return p.stratum >= stratum && p.side == side; });
  };
  const auto is_free = [&](const Patient& p) { return p.stratum == stratum && !p.side; };
  const long free = std::ranges::count_if(patients, is_free);
  if (free == 0) return;
  drawn += free;
  long wanted = std::lround(validation_share * static_cast<double>(drawn)) - drawn_for_validation;
  wanted = std::max(wanted, lacks(Side::validation) ? 1L : 0L);
  wanted = std::min(wanted, lacks(Side::training) ? free - 1 : free);
  drawn_for_validation += wanted;
  for (Patient& patient : patients) {
    if (is_free(patient)) patient.side = wanted-- > 0 ? Side::validation : Side::training;
  }
}

}  // namespace

std::vector<Side> split_cases(const std::vector<SplitCase>& cases, std::uint64_t seed,
                              const std::string& file) {
  std::vector<Patient> patients = group_by_patient(cases, file);
  require(patients.size() >= 2,
          "{}: all its cases are of one patient, and training needs another to validate on. Add "
          "more patients.",
          file);
  std::ranges::shuffle(patients, Random{seed}.engine());
  // Those that were trained on come last, and so are the last to be taken for validation.
  std::ranges::stable_partition(patients, std::not_fn(&Patient::trained_on));
  long drawn = 0;
  long drawn_for_validation = 0;
  for (const Stratum stratum : {Stratum::foreground, Stratum::empty_target, Stratum::no_target}) {
    split_stratum(patients, stratum, drawn, drawn_for_validation);
  }

  std::vector<Side> sides(cases.size(), Side::training);
  for (const Patient& patient : patients) {
    if (patient.side != Side::validation) continue;
    for (const std::size_t index : patient.cases) sides[index] = Side::validation;
  }
  require(std::ranges::count(sides, sides.front()) < std::ssize(sides),
          "{}: the 'split' attributes leave no case for {}. Mark some cases '{}', or leave the "
          "attribute out.",
          file, sides.front() == Side::training ? "validation" : "training",
          sides.front() == Side::training ? "val" : "train");
  return sides;
}

}  // namespace vqood
