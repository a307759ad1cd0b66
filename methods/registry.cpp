#include "methods/registry.hpp"

#include <algorithm>

#include "methods/ae.hpp"
#include "methods/ensemble.hpp"
#include "methods/fcdd.hpp"
#include "methods/mc_dropout.hpp"
#include "methods/memae.hpp"
#include "methods/prototype.hpp"
#include "methods/vqood.hpp"
#include "methods/vqvae.hpp"
#include "support/error.hpp"

namespace vqood {

const std::vector<Method>& all_methods() {
  static const std::vector<Method> all{methods::vqood(), methods::ae(),         methods::memae(),
                                       methods::vqvae(), methods::mc_dropout(), methods::ensemble(),
                                       methods::fcdd(),  methods::prototype()};
  return all;
}

std::vector<std::string> method_names() {
  std::vector<std::string> names;
  for (const Method& method : all_methods()) names.push_back(method.name);
  return names;
}

const Method& find_method(std::string_view name) {
  const auto found = std::ranges::find(all_methods(), name, &Method::name);
  require(found != all_methods().end(), "its method, {}, is unknown", name);
  return *found;
}

}  // namespace vqood
