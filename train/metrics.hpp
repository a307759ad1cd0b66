#pragma once

#include <string>
#include <vector>

namespace vqood {

struct Metric {
  std::string name;
  double value = 0;
};

/// The loss comes first.
using Metrics = std::vector<Metric>;

}  // namespace vqood
