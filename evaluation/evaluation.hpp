#pragma once

#include <string>
#include <vector>

#include "evaluation/bootstrap.hpp"
#include "evaluation/figures.hpp"
#include "evaluation/method.hpp"

namespace vqood::evaluation {

struct Options {
  /// The collections that the others are told from. With none, there are no detection figures.
  std::vector<std::string> in_distribution;
  Resampling resampling;
};

struct Evaluation {
  Options options;
  std::vector<Figures> methods;
  std::vector<std::string> notes;  ///< What was left out, and why.
};

/// The figures of one or more methods, which must have the same cases. Nothing depends on the
/// order of the cases or on the number of threads. output.hpp presents the result.
Evaluation evaluate(std::vector<Method> methods, const Options& options);

}  // namespace vqood::evaluation
