#include "support/csv.hpp"

#include <fmt/ranges.h>

#include <iomanip>
#include <sstream>

namespace vqood {

std::string csv_text(std::string_view text) {
  std::string cell(text);
  if (text.find_first_of("=+-@\t\r") == 0) cell.insert(0, "'");
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return (std::ostringstream() << std::quoted(cell, '"', '"')).str();
}

std::string csv_row(const std::vector<std::string>& cells) {
  return fmt::format("{}\n", fmt::join(cells, ","));
}

}  // namespace vqood
