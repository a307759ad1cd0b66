#include "support/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <fstream>
#include <initializer_list>
#include <utility>

#include "support/csv.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace vqood {

namespace {

constexpr std::size_t max_title_rows = 100;

std::string header_key(std::string_view header) {
  std::string key = Table::lower_case(header);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

bool is_among(std::string_view cell, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, Table::lower_case(cell)) > 0;
}

bool is_missing(std::string_view cell) {
  return is_among(cell, {"", "na", "n/a", "#n/a", "nan"});
}

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* next = text.data(); next != text.data() + text.size();) {
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.data() + text.size());
    if (point == utf::illegal || point == utf::incomplete) return false;
  }
  return true;
}

void require_size(std::size_t bytes, std::string_view source) {
  require(bytes <= Table::max_bytes, "{}: a CSV file may have at most {} MiB. Split it.", source,
          Table::max_bytes >> 20);
}

/// Where the header has the column: under its name, or failing that under its aliases.
std::vector<std::size_t> positions(const std::vector<std::string>& header, const Column& column) {
  std::vector<std::size_t> named;
  std::vector<std::size_t> aliased;
  for (std::size_t i = 0; i < header.size(); ++i) {
    const std::string key = header_key(header[i]);
    if (key == header_key(column.name)) named.push_back(i);
    if (std::ranges::count(column.aliases, key, header_key) > 0) aliased.push_back(i);
  }
  return named.empty() ? aliased : named;
}

/// A row that may be the header, with the scanner that goes on below it.
struct Header {
  CsvScanner scanner;
  CsvRow row;
  std::vector<std::string> lacks;
  std::size_t matches = 0;

  void match(const std::vector<Column>& columns) {
    lacks.clear();
    matches = 0;
    for (const Column& column : columns) {
      if (!positions(row.cells, column).empty()) {
        ++matches;
      } else if (column.required) {
        lacks.push_back(column.aliases.empty() ? column.name
                                               : fmt::format("{} (or {})", column.name,
                                                             fmt::join(column.aliases, ", ")));
      }
    }
  }
  [[nodiscard]] bool beats(const Header& other) const {
    if (lacks.size() != other.lacks.size()) return lacks.size() < other.lacks.size();
    return std::pair(matches, row.width()) > std::pair(other.matches, other.row.width());
  }
};

Header find_header(std::string_view text, std::string_view source,
                   const std::vector<Column>& columns) {
  std::optional<Header> best;
  for (const char separator : {',', ';', '\t'}) {
    Header header{.scanner = CsvScanner(text, separator, Table::max_columns)};
    for (std::size_t i = 0; i <= max_title_rows && header.scanner.next(header.row); ++i) {
      header.match(columns);
      if (!best || header.beats(*best)) best = header;
      if (header.lacks.empty()) break;
    }
  }
  require(best.has_value(), "{}: the file has no rows. Write or copy it again.", source);
  require(best->lacks.empty(),
          "{}: found no column {}. The row most like a header is line {}: {:.200}. Add or rename "
          "the column.",
          source, fmt::join(best->lacks, " and no column "), best->row.line,
          fmt::format("{}", fmt::join(best->row.cells, " | ")));
  return std::move(*best);
}

void require_sound(const CsvRow& row, const CsvRow& header, std::string_view source) {
  require(row.problem.empty(), "{}, line {}: {}. Mend it, or save the file again as CSV.", source,
          row.line, row.problem);
  const bool fits = row.cells.size() == header.cells.size() ||
                    (row.cells.size() >= header.width() && row.width() <= header.width());
  require(fits,
          "{}, line {}: the row has {} cells, but the header on line {} has {}. Give each row all "
          "its cells, and put quotes around any that holds the separator.",
          source, row.line, row.cells.size(), header.line, header.width());
}

}  // namespace

std::string Table::lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

Table Table::read(const std::filesystem::path& path, std::string_view what,
                  const std::vector<Column>& columns) {
  require_input_file(path, what);
  const std::size_t bytes = std::filesystem::file_size(path);
  require_size(bytes, path.string());
  std::string text(bytes, '\0');
  std::ifstream file(path, std::ios::binary);
  require(file.read(text.data(), std::ssize(text)).good(), "{}: cannot read the {}.", path.string(),
          what);
  return Table(text, path.string(), columns);
}

Table::Table(std::string_view text, std::string source, const std::vector<Column>& columns)
    : source_(std::move(source)) {
  require_size(text.size(), source_);
  require(text.find('\0') == std::string_view::npos,
          "{}: this is no UTF-8 text, but UTF-16, a workbook (.xlsx) or another binary file. Save "
          "it as \"CSV UTF-8\".",
          source_);
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  Header header = find_header(text, source_, columns);
  require_sound(header.row, header.row, source_);
  separator_ = header.scanner.separator();
  find_columns(header.row.cells, header.row.line, columns);
  for (CsvRow row; header.scanner.next(row);) {
    require_sound(row, header.row, source_);
    add_row(row.cells, row.line);
  }
}

void Table::find_columns(const std::vector<std::string>& header, std::size_t line,
                         const std::vector<Column>& columns) {
  for (const Column& column : columns) {
    const std::vector<std::size_t> found = positions(header, column);
    if (found.size() > 1) {
      fail("{}, line {}: columns {} ({}) and {} ({}) could both be {}. Remove or rename one.",
           source_, line, found[0] + 1, header[found[0]], found[1] + 1, header[found[1]],
           column.name);
    }
    if (!found.empty() && !has(column.name)) columns_.push_back({column.name, found[0]});
  }
}

void Table::add_row(const std::vector<std::string>& row, std::size_t line) {
  require(rows() < max_rows, "{}: a CSV file may have at most {} rows. Split it.", source_,
          max_rows);
  lines_.push_back(line);
  for (Cells& column : columns_) {
    const std::string& cell = column.texts.emplace_back(row[column.position]);
    require(is_utf8(cell), "{}, line {}: {} is no UTF-8 text. Save the file as \"CSV UTF-8\".",
            source_, line, column.name);
    column.has_point |= cell.find('.') != std::string::npos;
  }
}

const Table::Cells* Table::find(std::string_view column) const {
  const auto found = std::ranges::find(columns_, column, &Cells::name);
  return found == columns_.end() ? nullptr : &*found;
}

std::string_view Table::text(std::size_t row, std::string_view column) const {
  const Cells* cells = find(column);
  return cells ? cells->texts.at(row) : std::string_view();
}

std::optional<double> Table::parse_number(std::string_view cell) const {
  std::string digits(cell.substr(cell.starts_with('+') ? 1 : 0));
  if (separator_ != ',') std::ranges::replace(digits, ',', '.');
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<double> Table::number(std::size_t row, std::string_view column) const {
  const std::string_view cell = text(row, column);
  const std::optional<double> value = parse_number(cell);
  if (!value && !is_missing(cell)) {
    fail("{}: {} is \"{:.60}\", which is no number. Write it like 1234.5, or leave it empty.",
         place(row), column, cell);
  }
  if (cell.find(',') != std::string_view::npos && find(column)->has_point) {
    fail(
        "{}: {} is \"{:.60}\", but other rows have a point, so either mark may group thousands. "
        "Use one decimal mark.",
        place(row), column, cell);
  }
  return value;
}

std::optional<int> Table::label(std::size_t row, std::string_view column) const {
  const std::string_view cell = text(row, column);
  const std::optional<double> value = parse_number(cell);
  if (value == 1.0 || is_among(cell, {"yes", "true"})) return 1;
  if (value == 0.0 || is_among(cell, {"no", "false"})) return 0;
  if (is_missing(cell)) return std::nullopt;
  fail("{}: {} is \"{:.60}\". Write 1 or 0, yes or no, true or false, or leave it empty.",
       place(row), column, cell);
}

std::string Table::place(std::size_t row) const {
  return fmt::format("{}, line {}", source_, lines_.at(row));
}

}  // namespace vqood
