#include "infer/verdict/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/error.hpp"

namespace vqood {

namespace {

constexpr std::size_t most_folds = 10;
constexpr const char* score_name = "score";
constexpr std::string_view profile_prefix = "calibration.profile.";
constexpr std::string_view scale_prefix = "calibration.scale.";

std::string name_of(const std::string& kind, const std::string& part) {
  return kind + ": " + part;
}

float safe_log(double value) {
  return static_cast<float>(std::log(value + 1e-6));
}

/// `sample` starts with a context of so many elements, which are left out of the result.
std::vector<float> residuals(const std::map<std::string, Gaussian>& all, const std::string& name,
                             std::vector<float> sample, std::size_t context) {
  const auto found = all.find(name);
  require(found != all.end() && found->second.mean.size() == sample.size(),
          "The model's calibration does not fit its networks, at `{}`. Calibrate it again, with "
          "vqood-calibrate --training.",
          name);
  sample = found->second.whiten(std::move(sample));
  sample.erase(sample.begin(), sample.begin() + static_cast<std::ptrdiff_t>(context));
  return sample;
}

std::map<std::string, Gaussian> load_gaussians(const StateDict& tensors, std::string_view prefix) {
  constexpr std::string_view suffix = ".mean";
  std::map<std::string, Gaussian> gaussians;
  for (const auto& [name, mean] : tensors) {
    if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
    const std::string stem = name.substr(0, name.size() - suffix.size());
    const auto factor = tensors.find(stem + ".factor");
    require(stem.size() > prefix.size() && factor != tensors.end() &&
                factor->second.values.size() == mean.values.size() * mean.values.size(),
            "the tensor {} has no factor of its size", name);
    gaussians[stem.substr(prefix.size())] = {mean.values, factor->second.values};
  }
  return gaussians;
}

}  // namespace

std::vector<float> Reference::in_context(const Findings& findings,
                                         const std::vector<float>& values) const {
  std::vector<float> sample;
  for (std::size_t i = 0; i < std::min(findings.context.size(), least_context_.size()); ++i) {
    sample.push_back(std::min(std::max(findings.context[i], least_context_[i]), most_context_[i]));
  }
  sample.insert(sample.end(), values.begin(), values.end());
  return sample;
}

Reference::Gaussians Reference::fit_profiles(const std::vector<const Findings*>& cases) const {
  Gaussians profiles;
  for (const auto& [kind, parts] : cases.front()->evidence) {
    for (const auto& [part, values] : parts) {
      if (values.size() == 1) continue;
      std::vector<std::vector<float>> samples;
      samples.reserve(cases.size());
      for (const Findings* findings : cases) {
        samples.push_back(in_context(*findings, findings->evidence.at(kind).at(part)));
      }
      profiles[name_of(kind, part)] = Gaussian::fit(samples);
    }
  }
  return profiles;
}

Reference::Distances Reference::distances(const Gaussians& profiles,
                                          const Findings& findings) const {
  const auto distance_of = [&](const std::string& name, const std::vector<float>& values) {
    if (values.size() == 1) return double{values.front()};
    const std::vector<float> gaps =
        residuals(profiles, name, in_context(findings, values), least_context_.size());
    return std::inner_product(gaps.begin(), gaps.end(), gaps.begin(), 0.0) /
           static_cast<double>(gaps.size());
  };
  Distances logs;
  for (const auto& [kind, parts] : findings.evidence) {
    double sum = 0;
    for (const auto& [part, values] : parts) {
      const double distance = distance_of(name_of(kind, part), values);
      logs[name_of(kind, part)] = safe_log(distance);
      sum += distance;
    }
    logs[kind] = safe_log(sum);
  }
  return logs;
}

float Reference::standardised(const std::string& name, float value,
                              const Findings& findings) const {
  return residuals(scales_, name, in_context(findings, {value}), least_context_.size()).front();
}

Strangeness Reference::combine(const Distances& distances, const Findings& findings) const {
  const auto deviations = [&](const std::string& name) {
    return standardised(name, distances.at(name), findings);
  };
  Strangeness strangeness;
  for (const auto& [kind, parts] : findings.evidence) {
    const auto strangest = std::ranges::max_element(parts, {}, [&, &of = kind](const auto& part) {
      return deviations(name_of(of, part.first));
    });
    strangeness.kinds.push_back(
        {parts.size() > 1 ? fmt::format("{} ({})", kind, strangest->first) : kind,
         deviations(kind)});
    strangeness.score += deviations(kind);
  }
  std::ranges::sort(strangeness.kinds, std::greater(), &Deviation::deviations);
  return strangeness;
}

Reference Reference::fit(const std::vector<Findings>& training) {
  Reference fitted;
  fitted.least_context_ = fitted.most_context_ = training.front().context;
  for (const Findings& findings : training) {
    for (std::size_t i = 0; i < findings.context.size(); ++i) {
      fitted.least_context_[i] = std::min(fitted.least_context_[i], findings.context[i]);
      fitted.most_context_[i] = std::max(fitted.most_context_[i], findings.context[i]);
    }
  }
  const std::size_t folds = std::min(training.size(), most_folds);
  const auto without_fold = [&](std::size_t fold) {
    std::vector<const Findings*> others;
    for (std::size_t i = 0; i < training.size(); ++i) {
      if (i % folds != fold) others.push_back(&training[i]);
    }
    return fitted.fit_profiles(others);
  };
  fitted.profiles_ = without_fold(folds);

  // A case lies closer to a fit that it is part of, so the scales come from fits that it is not.
  std::vector<Distances> distances(training.size());
  for (std::size_t fold = 0; fold < folds; ++fold) {
    const Gaussians profiles = without_fold(fold);
    for (std::size_t i = fold; i < training.size(); i += folds) {
      distances[i] = fitted.distances(profiles, training[i]);
    }
  }
  const auto fit_scale = [&](const std::string& name, const auto& value_of) {
    std::vector<std::vector<float>> samples;
    samples.reserve(training.size());
    for (std::size_t i = 0; i < training.size(); ++i) {
      samples.push_back(fitted.in_context(training[i], {value_of(i)}));
    }
    fitted.scales_[name] = Gaussian::fit(samples);
  };
  for (const auto& entry : distances.front()) {
    fit_scale(entry.first, [&](std::size_t i) { return distances[i].at(entry.first); });
  }
  fit_scale(score_name,
            [&](std::size_t i) { return fitted.combine(distances[i], training[i]).score; });
  return fitted;
}

Strangeness Reference::assess(const Findings& findings) const {
  Strangeness strangeness = combine(distances(profiles_, findings), findings);
  strangeness.score = standardised(score_name, strangeness.score, findings);
  return strangeness;
}

StateDict Reference::save() const {
  std::vector<float> range = least_context_;
  range.insert(range.end(), most_context_.begin(), most_context_.end());
  StateDict tensors;
  if (!range.empty()) tensors["calibration.context"] = {{2, std::ssize(least_context_)}, range};
  for (const auto& [prefix, all] :
       {std::pair(profile_prefix, &profiles_), {scale_prefix, &scales_}}) {
    for (const auto& [name, gaussian] : *all) {
      const std::int64_t size = std::ssize(gaussian.mean);
      tensors[fmt::format("{}{}.mean", prefix, name)] = {{size}, gaussian.mean};
      tensors[fmt::format("{}{}.factor", prefix, name)] = {{size, size}, gaussian.factor};
    }
  }
  return tensors;
}

std::optional<Reference> Reference::load(const StateDict& tensors) {
  Reference loaded;
  if (const auto range = tensors.find("calibration.context"); range != tensors.end()) {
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
