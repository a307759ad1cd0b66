#pragma once

#include <fmt/format.h>

#include <cstddef>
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

struct CsvRow {
  std::vector<std::string> cells;
  std::size_t line = 0;
  std::string problem;  ///< Why the cells are in doubt, if they are.

  /// The number of cells without the empty ones at the end.
  [[nodiscard]] std::size_t width() const;
};

/// Splits text into rows of unpadded cells, and undoes csv_text. Files are read through Table.
class CsvScanner {
 public:
  CsvScanner(std::string_view text, char separator, std::size_t max_cells)
      : rest_(text), separator_(separator), max_cells_(max_cells) {}

  /// Reads the next row that is not empty. False at the end.
  bool next(CsvRow& row);
  [[nodiscard]] char separator() const { return separator_; }

 private:
  void read_row(CsvRow& row);
  std::string read_cell(std::string& problem);
  std::string read_quoted(std::string& problem);
  bool skip(char character);

  std::string_view rest_;
  char separator_;
  std::size_t max_cells_;
  std::size_t line_ = 1;
};

}  // namespace vqood
