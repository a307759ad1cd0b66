#include "infer/verdict/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/error.hpp"

namespace vqood {

namespace {

using Gaussians = Reference::Gaussians;
using Measures = Reference::Measures;

constexpr std::size_t most_folds = 10;
/// With fewer, slopes would fit the noise, and leave scales that are far too fine.
constexpr std::size_t least_cases_for_context = 15;
constexpr const char* context_name = "calibration.context";
constexpr std::string_view profile_prefix = "calibration.profile.";
constexpr std::string_view scale_prefix = "calibration.scale.";

std::string name_of(const std::string& kind, const std::string& part) {
  return kind + ": " + part;
}

std::vector<float> residuals(const Gaussians& all, const std::string& name, const Sample& sample) {
  const auto found = all.find(name);
  const bool fits = found != all.end() && found->second.fits(sample);
  std::vector<float> gaps = fits ? found->second.residuals(sample) : std::vector<float>();
  require(fits && std::ranges::all_of(gaps, [](float gap) { return std::isfinite(gap); }),
          "The model's calibration does not fit its networks, at `{}`. Calibrate it again, with "
          "vqood-calibrate --training.",
          name);
  return gaps;
}

Measures weighted_sums(const Measures& deviations, const Findings& findings) {
  Measures sums;
  for (const auto& [kind, evidence] : findings.evidence) {
    sums["unlikeness"] += evidence.unlikeness * deviations.at(kind);
    sums["harm"] += evidence.harm * deviations.at(kind);
  }
  return sums;
}

/// Up to a point a case scores as it is unlike the training cases. Once that is plain, more of it
/// says little, and the signs of harm take over the ranking. Before that they would only blur it,
/// since some ordinary cases are hard too.
float combined(float unlikeness, float harm) {
  constexpr float plain = 3;
  constexpr float slope_beyond = 0.1F;
  const float beyond = std::max(unlikeness - plain, 0.0F);
  const float harm_share = std::clamp(2 * unlikeness / plain - 1, 0.0F, 1.0F);
  const float softplus = std::max(harm, 0.0F) + std::log1p(std::exp(-std::abs(harm)));
  return unlikeness - (1 - slope_beyond) * beyond + harm_share * softplus;
}

Gaussians load_gaussians(const StateDict& tensors, std::string_view prefix) {
  Gaussians gaussians;
  for (const auto& [name, tensor] : tensors) {
    if (!name.starts_with(prefix)) continue;
    const std::string rest = name.substr(prefix.size());
    Gaussian& gaussian = gaussians[rest.substr(0, rest.rfind('.'))];
    (name.ends_with(".mean") ? gaussian.mean : gaussian.factor) = tensor.values;
  }
  return gaussians;
}

void save_gaussians(const Gaussians& gaussians, std::string_view prefix, StateDict& tensors) {
  for (const auto& [name, gaussian] : gaussians) {
    const std::int64_t size = std::lround(std::sqrt(gaussian.factor.size()));
    const std::string stem = std::string(prefix) + name;
    tensors[stem + ".mean"] = {{std::ssize(gaussian.mean) / size, size}, gaussian.mean};
    tensors[stem + ".factor"] = {{size, size}, gaussian.factor};
  }
}

}  // namespace

void Reference::fit_context(const std::vector<Findings>& cases) {
  for (std::size_t i = 0; i < cases.front().context.size(); ++i) {
    const auto [least, most] = std::ranges::minmax_element(
        cases, {}, [&](const Findings& findings) { return findings.context[i]; });
    // Rounded outwards, so that the model file holds no patient's own size.
    const float range = std::max(most->context[i] - least->context[i], 0.1F);
    const float step = std::exp2(std::floor(std::log2(range / 8)));
    least_context_.push_back(std::floor(least->context[i] / step) * step);
    most_context_.push_back(std::ceil(most->context[i] / step) * step);
  }
}

/// Two for each number of the context, since both of its extremes may be unusual.
std::vector<float> Reference::terms_of(const Findings& findings) const {
  std::vector<float> terms;
  for (std::size_t i = 0; i < std::min(findings.context.size(), least_context_.size()); ++i) {
    const float range = most_context_[i] - least_context_[i];
    const float share = range > 0 ? (findings.context[i] - least_context_[i]) / range : 0;
    const float place = std::clamp(2 * share - 1, -1.0F, 1.0F);
    terms.insert(terms.end(), {place, 2 * place * place - 1});
  }
  return terms;
}

Gaussians Reference::fit_profiles(const std::vector<const Findings*>& cases) const {
  Gaussians profiles;
  for (const auto& [kind, evidence] : cases.front()->evidence) {
    for (const auto& [part, values] : evidence.parts) {
      if (values.size() == 1) continue;
      std::vector<Sample> samples;
      samples.reserve(cases.size());
      for (const Findings* findings : cases) {
        samples.push_back({terms_of(*findings), findings->evidence.at(kind).parts.at(part)});
      }
      profiles[name_of(kind, part)] = Gaussian::fit(samples);
    }
  }
  return profiles;
}

Measures Reference::distances(const Gaussians& profiles, const Findings& findings) const {
  const auto distance_of = [&](const std::string& name, const std::vector<float>& values) {
    if (values.size() == 1) return values.front();
    const std::vector<float> gaps = residuals(profiles, name, {terms_of(findings), values});
    return std::inner_product(gaps.begin(), gaps.end(), gaps.begin(), 0.0F) /
           static_cast<float>(gaps.size());
  };
  constexpr float least = 1e-6F;
  Measures logs;
  for (const auto& [kind, evidence] : findings.evidence) {
    float sum = 0;
    for (const auto& [part, values] : evidence.parts) {
      const float distance = distance_of(name_of(kind, part), values);
      logs[name_of(kind, part)] = std::log(distance + least);
      sum += distance;
    }
    logs[kind] = std::log(sum + least);
  }
  return logs;
}

void Reference::fit_scales(const std::vector<Findings>& cases,
                           const std::vector<Measures>& measures) {
  std::map<std::string, std::vector<Sample>> samples;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    for (const auto& [name, value] : measures[i]) {
      samples[name].push_back({terms_of(cases[i]), {value}});
    }
  }
  for (const auto& [name, sample] : samples) scales_[name] = Gaussian::fit(sample);
}

Measures Reference::standardised(Measures measures, const Findings& findings) const {
  const std::vector<float> terms = terms_of(findings);
  for (auto& [name, value] : measures) value = residuals(scales_, name, {terms, {value}}).front();
  return measures;
}

Reference Reference::fit(const std::vector<Findings>& training) {
  Reference fitted;
  if (training.size() >= least_cases_for_context) fitted.fit_context(training);
  const auto profiles_without = [&](const auto& is_left_out) {
    std::vector<const Findings*> others;
    for (std::size_t i = 0; i < training.size(); ++i) {
      if (!is_left_out(i)) others.push_back(&training[i]);
    }
    return fitted.fit_profiles(others);
  };
  fitted.profiles_ = profiles_without([](std::size_t) { return false; });

  const std::size_t folds = std::min(training.size(), most_folds);
  // A case lies closer to a fit that it is part of, so the scales come from fits that it is not.
  std::vector<Measures> measures(training.size());
  for (std::size_t fold = 0; fold < folds; ++fold) {
    const Gaussians profiles = profiles_without([&](std::size_t i) { return i % folds == fold; });
    for (std::size_t i = fold; i < training.size(); i += folds) {
      measures[i] = fitted.distances(profiles, training[i]);
    }
  }
  fitted.fit_scales(training, measures);
  for (std::size_t i = 0; i < training.size(); ++i) {
    measures[i] = weighted_sums(fitted.standardised(measures[i], training[i]), training[i]);
  }
  fitted.fit_scales(training, measures);
  return fitted;
}

Strangeness Reference::assess(const Findings& findings) const {
  const Measures deviations = standardised(distances(profiles_, findings), findings);
  const Measures sums = standardised(weighted_sums(deviations, findings), findings);
  Strangeness strangeness{combined(sums.at("unlikeness"), sums.at("harm"))};
  for (const auto& entry : findings.evidence) {
    const std::string& kind = entry.first;
    const auto& parts = entry.second.parts;
    const auto strangest = std::ranges::max_element(
        parts, {}, [&](const auto& part) { return deviations.at(name_of(kind, part.first)); });
    strangeness.kinds.push_back(
        {parts.size() > 1 ? fmt::format("{} ({})", kind, strangest->first) : kind,
         deviations.at(kind)});
  }
  std::ranges::sort(strangeness.kinds, std::greater(), &Deviation::deviations);
  return strangeness;
}

StateDict Reference::save() const {
  std::vector<float> range = least_context_;
  range.insert(range.end(), most_context_.begin(), most_context_.end());
  StateDict tensors;
  if (!range.empty()) tensors[context_name] = {{2, std::ssize(least_context_)}, range};
  save_gaussians(profiles_, profile_prefix, tensors);
  save_gaussians(scales_, scale_prefix, tensors);
  return tensors;
}

std::optional<Reference> Reference::load(const StateDict& tensors) {
  Reference loaded;
  if (const auto range = tensors.find(context_name); range != tensors.end()) {
    const std::vector<float>& values = range->second.values;
    const auto middle = values.begin() + std::ssize(values) / 2;
    loaded.least_context_.assign(values.begin(), middle);
    loaded.most_context_.assign(middle, values.end());
  }
  loaded.profiles_ = load_gaussians(tensors, profile_prefix);
  loaded.scales_ = load_gaussians(tensors, scale_prefix);
  return loaded.scales_.empty() ? std::nullopt : std::optional(std::move(loaded));
}

}  // namespace vqood
