#include "infer/verdict/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"

namespace vqood {

namespace {

constexpr const char* scores_name = "calibration.scores";
constexpr const char* uncertainty_name = "calibration.high_uncertainty";

}  // namespace

Strangeness Calibration::assess(const Findings& findings) const {
  require(reference.has_value() != findings.own_score.has_value(),
          "The model's calibration is of another method. Calibrate it again, with vqood-calibrate "
          "--training.");
  return reference ? reference->assess(findings) : Strangeness{findings.own_score.value().value};
}

std::optional<Calibration> Calibration::load(const StateDict& tensors) {
  bool found = false;
  for (const auto& [name, tensor] : tensors) {
    if (!name.starts_with("calibration.")) continue;
    found = true;
    require(std::ranges::all_of(tensor.values, [](float value) { return std::isfinite(value); }),
            "the tensor {} is not finite", name);
  }
  if (!found) return std::nullopt;
  const auto values = [&](const char* name) {
    require(tensors.contains(name) && !tensors.at(name).values.empty(), "the tensor {} is missing",
            name);
    return tensors.at(name).values;
  };
  return Calibration{Reference::load(tensors), values(scores_name),
                     values(uncertainty_name).front()};
}

StateDict Calibration::save() const {
  StateDict tensors = reference ? reference->save() : StateDict();
  tensors[scores_name] = {{std::ssize(scores)}, scores};
  tensors[uncertainty_name] = {{1}, {high_uncertainty}};
  return tensors;
}

}  // namespace vqood
