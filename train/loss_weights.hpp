#pragma once

#include <map>
#include <string>

#include "methods/method.hpp"

namespace vqood {

/// The weights that the user has set, by their terms' names.
using ChosenWeights = std::map<std::string, float>;

/// Reads "NAME=X". Fails if that is not the form, if X is out of range, or if NAME has a weight.
void add_weight(ChosenWeights& weights, const std::string& text);

/// Fails if a weight is of no term that would be trained, or if a network is left without a loss.
void require_usable(const ChosenWeights& chosen, const Method& method, bool trains_detectors);

/// The method's weights, where none was chosen.
LossWeights loss_weights(const ChosenWeights& chosen, const Method& method,
                         std::int64_t slice_pixels);

}  // namespace vqood
