#pragma once

#include <ranges>

namespace vqood::kernels::cpu {

/// A range of indices, as the formulas that are shared with CUDA take it.
template <std::ranges::range Range>
struct Items {
  Range indices;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const int index : indices) visit(index);
  }

  template <class Term>
  [[nodiscard]] float sum(const Term& term) const {
    double total = 0;
    for (const int index : indices) total += term(index);
    return static_cast<float>(total);
  }
};

}  // namespace vqood::kernels::cpu
