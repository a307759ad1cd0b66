#include "data/attributes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace vqood {

namespace {

/// Empty unless the attribute holds exactly that many numbers, of whatever type.
template <std::size_t Count>
std::optional<std::array<double, Count>> numbers_of(const HighFive::Attribute& attribute) {
  std::array<double, Count> values{};
  if (attribute.getSpace().getElementCount() != Count ||
      H5Aread(attribute.getId(), H5T_NATIVE_DOUBLE, values.data()) < 0) {
    return std::nullopt;
  }
  return values;
}

/// A number passes as text too, since patients and sites are often numbered.
std::string text_of(const HighFive::Attribute& attribute, const std::string& where) {
  if (const auto number = numbers_of<1>(attribute)) return fmt::to_string(number->front());
  require(attribute.getDataType().getClass() == HighFive::DataTypeClass::String &&
              attribute.getSpace().getElementCount() == 1,
          "{}: the attribute '{}' is not one string. Store it as one, or leave it out.", where,
          attribute.getName());
  auto text = attribute.read<std::string>();
  // Fixed-length strings are padded with nulls or spaces.
  text.erase(std::min(text.find('\0'), text.size()));
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

int label_of(const HighFive::Attribute& attribute, const std::string& where) {
  const auto label = numbers_of<1>(attribute);
  require(label && (label->front() == 0 || label->front() == 1),
          "{}: the attribute 'label' is neither the number 0 nor 1. Store 1 for a positive patient "
          "and 0 for a negative one, or leave it out.",
          where);
  return static_cast<int>(label->front());
}

std::array<double, 3> spacing_of(const HighFive::Attribute& attribute, const std::string& where) {
  const auto spacing = numbers_of<3>(attribute);
  require(spacing &&
              std::ranges::all_of(*spacing, [](double mm) { return std::isfinite(mm) && mm > 0; }),
          "{}: the attribute 'spacing' is not three positive numbers. Store millimetres in the "
          "order of the axes, such as [3, 0.5, 0.5], or leave it out.",
          where);
  return *spacing;
}

}  // namespace

void read_attributes(const HighFive::Group& group, const std::string& where, CaseInfo& info) {
  const auto read = [&](const char* name, auto& field, const auto& parse) {
    if (group.hasAttribute(name)) field = parse(group.getAttribute(name), where);
  };
  read("collection", info.collection, text_of);
  read("patient", info.patient, text_of);
  read("split", info.split, text_of);
  read("dwi_recipe", info.dwi_recipe, text_of);
  read("label", info.label, label_of);
  read("spacing", info.spacing, spacing_of);
  require(info.dwi_recipe == "b2000" || info.dwi_recipe == "high-b",
          "{}: the attribute 'dwi_recipe' is '{}'. Store 'b2000' or 'high-b'.", where,
          info.dwi_recipe);
}

}  // namespace vqood
