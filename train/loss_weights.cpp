#include "train/loss_weights.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "support/error.hpp"

namespace vqood {

void add_weight(ChosenWeights& weights, const std::string& text) {
  const std::size_t equals = text.find('=');
  require(equals != std::string::npos, "'{}' is not of the form NAME=X, as perceptual=0 is", text);
  const std::string name = text.substr(0, equals);
  const char* const last = text.data() + text.size();
  float weight = 0;
  const auto [end, error] = std::from_chars(&text[equals + 1], last, weight);
  require(error == std::errc() && end == last && weight >= 0 && weight <= 1e6,
          "the weight of {} must be a number from 0 to 1e6", name);
  require(weights.emplace(name, weight).second, "{} is given a weight twice", name);
}

void require_usable(const ChosenWeights& chosen, const Method& method, bool trains_detectors) {
  std::map<std::string, std::vector<std::string_view>> stages;
  if (method.autoencoder) stages[method.autoencoder->name] = terms_of(method.autoencoder->kind);
  for (const DetectorPlan& plan : method.detectors) {
    if (trains_detectors) stages[plan.name] = terms_of(plan.kind);
  }
  std::set<std::string_view> known;
  for (const auto& [stage, terms] : stages) known.insert(terms.begin(), terms.end());
  for (const auto& [name, weight] : chosen) {
    require(known.contains(name), "{} trains no term '{}' here. Its terms are {}.", method.name,
            name, fmt::join(known, ", "));
  }
  const LossWeights weights = loss_weights(chosen, method, 1);
  for (const auto& [stage, terms] : stages) {
    require(std::ranges::any_of(terms, [&](auto term) { return weights.of_term(term) > 0; }),
            "every term of the {} has the weight 0. Give one of {} a weight.", stage,
            fmt::join(terms, ", "));
  }
}

LossWeights loss_weights(const ChosenWeights& chosen, const Method& method,
                         std::int64_t slice_pixels) {
  LossWeights weights = method.weights(slice_pixels);
  for (const auto& [name, weight] : chosen) weights.*loss_weight_names().at(name) = weight;
  return weights;
}

}  // namespace vqood
