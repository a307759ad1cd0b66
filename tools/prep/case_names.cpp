#include "tools/prep/case_names.hpp"

#include <fmt/format.h>

#include <map>
#include <random>
#include <set>

#include "support/csv.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/table.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

/// A true fingerprint would let whoever has the study find its case.
constexpr std::string_view pseudonym_mark = "pseudonym ";

/// Takes `id` or, if that is taken, the first that is not of id_2, id_3 and so on.
std::string take_free_id(const std::string& id, std::set<std::string>& taken) {
  std::string free = id;
  for (int number = 2; !taken.insert(free).second; ++number) {
    free = fmt::format("{}_{}", id, number);
  }
  return free;
}

class Key {
 public:
  explicit Key(const fs::path& path) {
    if (!fs::exists(path)) return;
    std::vector<Column> columns;
    columns.reserve(header_.size());
    for (const std::string& name : header_) columns.push_back({name});
    const Table table = Table::read(path, "key file", columns);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const auto cell = [&](int column) { return std::string(table.text(row, header_[column])); };
      record(cell(0), cell(1), {cell(2), cell(3), cell(4)});
    }
  }

  CaseName pseudonym_of(const CaseName& name) {
    if (!cases_.contains(name.fingerprint)) {
      const auto known = patients_.find(name.patient);
      const std::string patient = known != patients_.end() ? known->second : new_patient();
      record(take_free_id(patient, taken_), patient, name);
    }
    CaseName pseudonym = cases_.at(name.fingerprint);
    const auto owner = owners_.find(name.id);
    pseudonym.id_was_taken = owner != owners_.end() && owner->second != name.fingerprint;
    return pseudonym;
  }

  [[nodiscard]] bool has(const std::string& pseudonym) const { return taken_.contains(pseudonym); }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void record(const std::string& id, const std::string& patient, const CaseName& original) {
    cases_[original.fingerprint] = {id, patient, std::string(pseudonym_mark) + id};
    patients_[original.patient] = patient;
    owners_.try_emplace(original.id, original.fingerprint);
    taken_.insert({id, patient});
    text_ += csv_row({csv_text(id), csv_text(patient), csv_text(original.id),
                      csv_text(original.patient), csv_text(original.fingerprint)});
  }

  std::string new_patient() {
    std::string name;
    while (name.empty() || taken_.contains(name)) name = fmt::format("P{:08x}", random_());
    return name;
  }

  std::vector<std::string> header_{"case", "patient", "original_case", "original_patient",
                                   "fingerprint"};
  std::string text_ = csv_row(header_);
  std::map<std::string, CaseName> cases_;  ///< By their true fingerprints.
  std::map<std::string, std::string> patients_;
  std::map<std::string, std::string> owners_;  ///< The first fingerprint of each true id.
  std::set<std::string> taken_;
  std::random_device random_;
};

}  // namespace

std::vector<CaseName> own_names(const std::vector<Study>& studies) {
  std::vector<CaseName> names;
  names.reserve(studies.size());
  for (const Study& study : studies) names.push_back({study.id, study.patient, study.fingerprint});
  return names;
}

std::vector<CaseName> pseudonyms(const std::vector<CaseName>& names, const fs::path& key) {
  const LockFile lock(key.string() + ".lock");
  Key table(key);
  const std::size_t size_before = table.text().size();
  std::vector<CaseName> replaced;
  replaced.reserve(names.size());
  for (const CaseName& name : names) replaced.push_back(table.pseudonym_of(name));
  if (table.text().size() == size_before) return replaced;
  PendingFile file(key, Writers::one);
  fs::permissions(file.temporary_path(), fs::perms::owner_read | fs::perms::owner_write);
  file.append(table.text());
  file.commit();
  return replaced;
}

bool is_pseudonymous(const CaseInfo& info) {
  return info.provenance && info.provenance->fingerprint.starts_with(pseudonym_mark);
}

void require_key_to(const std::vector<CaseInfo>& cases, const fs::path& key) {
  const Key table(key);
  for (const CaseInfo& info : cases) {
    require(!is_pseudonymous(info) || table.has(info.patient),
            "{}: it is missing, or is not the key to the cohort's case {}. Name that with --key.",
            key.string(), info.id);
  }
}

std::vector<std::optional<CaseName>> place_among(const std::vector<CaseName>& names,
                                                 const std::vector<CaseInfo>& earlier) {
  std::set<std::string> present;
  std::set<std::string> taken;
  std::set<std::string> known_by_id;  // Cases that another program wrote.
  for (const CaseInfo& info : earlier) {
    taken.insert(info.id);
    if (info.provenance) {
      present.insert(info.provenance->fingerprint);
    } else {
      known_by_id.insert(info.id);
    }
  }
  std::vector<std::optional<CaseName>> placed(names.size());
  std::vector<CaseName*> displaced;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (known_by_id.contains(names[i].id) || !present.insert(names[i].fingerprint).second) continue;
    placed[i] = names[i];
    if (!taken.insert(placed[i]->id).second) displaced.push_back(&*placed[i]);
  }
  // Last, so that none takes an id that another study has of its own.
  for (CaseName* const name : displaced) {
    name->id = take_free_id(name->id, taken);
    name->id_was_taken = true;
  }
  return placed;
}

}  // namespace vqood
