#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vqood {

/// A column to look for. Letter case, spaces, hyphens and underscores do not matter in a header.
struct Column {
  std::string name;
  /// Other headers that serve where `name` is absent. Two of them in one file are an error.
  std::vector<std::string> aliases;
  bool required = true;
};

/// Some columns of a CSV file as people really save it: separated by commas, semicolons or tabs,
/// with any line ends, a byte-order mark, quotes, padding, empty rows and titles above the header.
/// The header is the first row with all the required columns, of which there must be at least one.
/// Whatever is ambiguous is an Error that names the file, the line and the cause.
class Table {
 public:
  static constexpr std::size_t max_bytes = std::size_t{256} << 20;
  static constexpr std::size_t max_rows = std::size_t{1} << 20;
  static constexpr std::size_t max_columns = std::size_t{1} << 14;

  /// `what` says what the file should be: "labels file", say.
  static Table read(const std::filesystem::path& path, std::string_view what,
                    const std::vector<Column>& columns);
  /// `source` names the text in messages.
  Table(std::string_view text, std::string source, const std::vector<Column>& columns);

  [[nodiscard]] std::size_t rows() const { return lines_.size(); }
  /// Columns go by their `name`, under whichever alias the file has them.
  [[nodiscard]] bool has(std::string_view column) const { return find(column) != nullptr; }
  /// Without padding, and without csv_text's apostrophe. Empty where the column is absent.
  [[nodiscard]] std::string_view text(std::size_t row, std::string_view column) const;
  /// A finite number, or nothing for an empty cell, NA or NaN. It may have a decimal comma unless
  /// commas separate the cells.
  [[nodiscard]] std::optional<double> number(std::size_t row, std::string_view column) const;
  /// 1 for 1, 1.0, yes or true; 0 for 0, 0.0, no or false; nothing for an empty cell, NA or NaN.
  [[nodiscard]] std::optional<int> label(std::size_t row, std::string_view column) const;
  /// "labels.csv, line 7": the start of a message about a row.
  [[nodiscard]] std::string place(std::size_t row) const;

  /// For cells in which letter case does not matter. It changes ASCII letters alone.
  static std::string lower_case(std::string_view text);

 private:
  struct Cells {
    std::string name;
    std::size_t position = 0;
    std::vector<std::string> texts;
    bool has_point = false;
  };

  void find_columns(const std::vector<std::string>& header, std::size_t line,
                    const std::vector<Column>& columns);
  void add_row(const std::vector<std::string>& row, std::size_t line);
  [[nodiscard]] const Cells* find(std::string_view column) const;
  [[nodiscard]] std::optional<double> parse_number(std::string_view cell) const;

  std::string source_;
  char separator_ = ',';
  std::vector<Cells> columns_;
  std::vector<std::size_t> lines_;
};

}  // namespace vqood
