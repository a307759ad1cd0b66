#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vqood {

/// A cell that stays text in a spreadsheet: what would start a formula gets an apostrophe first.
std::string csv_text(std::string_view text);

/// A cell that is empty where there is no number.
template <class Number>
std::string csv_number(const std::optional<Number>& number) {
  return number ? fmt::format("{}", *number) : "";
}

std::string csv_row(const std::vector<std::string>& cells);

}  // namespace vqood
