#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/parameters.hpp"
#include "infer/findings.hpp"
#include "infer/verdict/gaussian.hpp"

namespace vqood {

/// How strange a case is, in standard deviations of the training cases.
struct Strangeness {
  float score = 0;
  /// Of each kind of evidence, the strangest first. One of several parts names its strangest.
  std::vector<Deviation> kinds;
};

/// What the evidence of the training cases is like.
class Reference {
 public:
  /// It takes a spread, of cases that are each held against a spread of others.
  static constexpr std::size_t least_cases = 3;

  static Reference fit(const std::vector<Findings>& training);
  /// Nothing if the tensors hold none. Fails with a clause.
  static std::optional<Reference> load(const StateDict& tensors);
  [[nodiscard]] StateDict save() const;

  /// Fails if the findings lack some of the evidence that it was fitted to.
  [[nodiscard]] Strangeness assess(const Findings& findings) const;

 private:
  using Gaussians = std::map<std::string, Gaussian>;
  /// The logarithm of each part's and each kind's distance, or level.
  using Distances = std::map<std::string, float>;

  [[nodiscard]] std::vector<float> in_context(const Findings& findings,
                                              const std::vector<float>& values) const;
  [[nodiscard]] Gaussians fit_profiles(const std::vector<const Findings*>& cases) const;
  [[nodiscard]] Distances distances(const Gaussians& profiles, const Findings& findings) const;
  [[nodiscard]] float standardised(const std::string& name, float value,
                                   const Findings& findings) const;
  [[nodiscard]] Strangeness combine(const Distances& distances, const Findings& findings) const;

  /// A context is held within the training cases', or a wild one could explain anything away.
  std::vector<float> least_context_;
  std::vector<float> most_context_;
  // Each is of a case's context and then its values.
  Gaussians profiles_;
  Gaussians scales_;
};

}  // namespace vqood
