#pragma once

#include <memory>
#include <string>

#include "engine/parameters.hpp"
#include "engine/program.hpp"

namespace vqood {

/// Adam with L2 weight decay, as torch.optim.Adam has it.
class Optimizer {
 public:
  Optimizer(Parameters& parameters, float weight_decay);

  /// A program of which each run also leaves here the gradient of the mean of `loss`.
  Program compile(Tensor loss, const Tensors& outputs);
  /// Updates the parameters by the gradients of the last run.
  void step(double rate);

  /// Overwrites one row of a parameter, and stops that row's momentum.
  void restart_row(const std::string& name, int row, const std::vector<float>& values);
  [[nodiscard]] StateDict gradients() const;

 private:
  Parameters* parameters_;
  Buffer gradients_;
  Buffer first_moments_;
  Buffer second_moments_;
  Buffer schedule_;
  std::unique_ptr<Executable> update_;
  int steps_ = 0;
};

}  // namespace vqood
