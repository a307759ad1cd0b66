#include "tools/compare/entry.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "methods/registry.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

Entry parse_entry(const std::string& text) {
  std::istringstream parts(text);
  std::string part;
  std::getline(parts, part, ':');
  require(std::ranges::count(method_names(), part) > 0, "'{}' is none of {}", part,
          fmt::join(method_names(), ", "));
  Entry entry{&find_method(part)};
  while (std::getline(parts, part, ':')) add_weight(entry.weights, part);
  // An autoencoder's detector is the shared one.
  require_usable(entry.weights, *entry.method, !entry.method->autoencoder);
  return entry;
}

}  // namespace

std::string Entry::name(char separator) const {
  std::string text = method->name;
  for (const auto& [term, weight] : weights) {
    text += fmt::format("{}{}={}", separator, term, weight);
  }
  return text;
}

std::vector<Entry> parse_entries(const std::vector<std::string>& names) {
  std::vector<Entry> entries;
  std::set<std::string> seen;
  for (const std::string& text : names) {
    const std::string name = entries.emplace_back(parse_entry(text)).name();
    require(seen.insert(name).second, "{} comes twice", name);
  }
  return entries;
}

}  // namespace vqood
