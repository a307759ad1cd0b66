#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/parameters.hpp"
#include "infer/findings.hpp"
#include "infer/verdict/gaussian.hpp"

namespace vqood {

/// How strange a case is.
struct Strangeness {
  float score = 0;
  /// Of each kind of evidence, the strangest first. One of several parts names its strangest.
  std::vector<Deviation> kinds;
};

/// What the evidence of the training cases is like, in each context.
class Reference {
 public:
  using Gaussians = std::map<std::string, Gaussian>;
  /// Some numbers of one case, by name.
  using Measures = std::map<std::string, float>;

  /// It takes a spread, of cases that are each held against a spread of others.
  static constexpr std::size_t least_cases = 3;

  static Reference fit(const std::vector<Findings>& training);
  /// Nothing if the tensors hold none.
  static std::optional<Reference> load(const StateDict& tensors);
  [[nodiscard]] StateDict save() const;

  /// The score is in the training cases' standard deviations. Fails if the findings have evidence
  /// that it was not fitted to.
  [[nodiscard]] Strangeness assess(const Findings& findings) const;

 private:
  void fit_context(const std::vector<Findings>& cases);
  [[nodiscard]] std::vector<float> terms_of(const Findings& findings) const;
  [[nodiscard]] Gaussians fit_profiles(const std::vector<const Findings*>& cases) const;
  /// Of each part and each kind: the logarithm of its distance from the profile, or of its number.
  [[nodiscard]] Measures distances(const Gaussians& profiles, const Findings& findings) const;
  void fit_scales(const std::vector<Findings>& cases, const std::vector<Measures>& measures);
  [[nodiscard]] Measures standardised(Measures measures, const Findings& findings) const;

  /// A context is held within the training cases', or a wild one could explain anything away.
  std::vector<float> least_context_;
  std::vector<float> most_context_;
  Gaussians profiles_;
  Gaussians scales_;
};

}  // namespace vqood
