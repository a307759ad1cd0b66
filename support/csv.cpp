#include "support/csv.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace vqood {

namespace {

bool starts_formula(std::string_view text) {
  return text.substr(0, 1).find_first_of("=+-@\t\r") == 0;
}

std::string_view unpadded(std::string_view text) {
  constexpr std::string_view padding[] = {" ", "\t", "\u00A0"};
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view pad : padding) {
      if (text.starts_with(pad)) text.remove_prefix(pad.size());
      if (text.ends_with(pad)) text.remove_suffix(pad.size());
    }
  }
  return text;
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string cell(text);
  if (starts_formula(text)) cell.insert(0, "'");
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return (std::ostringstream() << std::quoted(cell, '"', '"')).str();
}

std::string csv_row(const std::vector<std::string>& cells) {
  return fmt::format("{}\n", fmt::join(cells, ","));
}

std::size_t CsvRow::width() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

bool CsvScanner::next(CsvRow& row) {
  while (!rest_.empty()) {
    read_row(row);
    if (row.width() > 0 || !row.problem.empty()) return true;
  }
  return false;
}

void CsvScanner::read_row(CsvRow& row) {
  row.cells.clear();
  row.problem.clear();
  row.line = line_;
  do {
    if (row.cells.size() == max_cells_) {
      row.problem = fmt::format("the row has more than {} cells", max_cells_);
      rest_ = {};
      return;
    }
    row.cells.push_back(read_cell(row.problem));
  } while (skip(separator_));
  skip('\r');
  skip('\n');
  ++line_;
}

std::string CsvScanner::read_cell(std::string& problem) {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
  const bool quoted = skip('"');
  const std::string inside = quoted ? read_quoted(problem) : "";
  const auto ends_cell = [&](char c) { return c == separator_ || c == '\n' || c == '\r'; };
  const std::string_view bare(rest_.begin(), std::ranges::find_if(rest_, ends_cell));
  rest_.remove_prefix(bare.size());
  if (quoted && !unpadded(bare).empty()) problem = "text follows a closing quote";

  std::string_view cell = unpadded(quoted ? inside : bare);
  if (cell.starts_with('\'') && starts_formula(cell.substr(1))) cell.remove_prefix(1);
  return std::string(cell);
}

std::string CsvScanner::read_quoted(std::string& problem) {
  std::string cell;
  while (!rest_.empty()) {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '"' && !skip('"')) return cell;
    if (c == '\n' || (c == '\r' && !rest_.starts_with('\n'))) ++line_;
    cell += c;
  }
  problem = "a quote is never closed";
  return cell;
}

bool CsvScanner::skip(char character) {
  if (!rest_.starts_with(character)) return false;
  rest_.remove_prefix(1);
  return true;
}

}  // namespace vqood
