#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "methods/method.hpp"

namespace vqood {

/// The default comes first.
const std::vector<Method>& all_methods();
std::vector<std::string> method_names();
/// Fails with a clause if there is none of this name.
const Method& find_method(std::string_view name);

}  // namespace vqood
