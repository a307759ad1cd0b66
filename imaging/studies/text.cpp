#include "imaging/studies/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/hash2/sha2.hpp>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cmath>

#include "support/table.hpp"

namespace vqood {

using namespace std::string_view_literals;

std::string lower_case(std::string_view text) {
  return Table::lower_case(text);
}

std::string_view unpadded(std::string_view text) {
  constexpr auto padding = " \t\r\n\0"sv;
  const std::size_t first = text.find_first_not_of(padding);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(padding) + 1 - first);
}

std::vector<std::string_view> pieces(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> found;
  for (std::size_t at = text.find_first_not_of(separators); at < text.size();) {
    const std::size_t end = text.find_first_of(separators, at);
    found.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(separators, end);
  }
  return found;
}

std::vector<std::string_view> words_of(std::string_view text) {
  return pieces(text, " _-.,:;+=*/\\()[]<>");
}

bool is_one_of(std::string_view word, WordList words) {
  return std::ranges::find(words, word) != words.end();
}

bool has_word(std::string_view text, WordList words) {
  return std::ranges::any_of(words_of(text), [&](auto word) { return is_one_of(word, words); });
}

bool has_part(std::string_view text, WordList parts) {
  return std::ranges::any_of(parts,
                             [&](auto part) { return text.find(part) != std::string_view::npos; });
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of(decimal_digits) == std::string_view::npos;
}

std::optional<double> to_number(std::string_view text) {
  text = unpadded(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return {};
  return number;
}

std::string as_utf8(std::string_view bytes) {
  using Utf8 = boost::locale::utf::utf_traits<char>;
  std::string text;
  for (const char* at = bytes.begin(); at != bytes.end();) {
    const char* first = at;
    boost::locale::utf::code_point letter = Utf8::decode(at, bytes.end());
    if (!boost::locale::utf::is_valid_codepoint(letter)) {
      letter = static_cast<unsigned char>(*first);
      at = first + 1;
    }
    Utf8::encode(letter, std::back_inserter(text));
  }
  return text;
}

std::string safe_id(std::string_view name) {
  constexpr std::size_t longest = 200;  // Leaves room in a file's name for a suffix.
  std::string id;
  for (const unsigned char c : as_utf8(name)) {
    const bool unsafe = c < ' ' || c == 0x7F || c == '/' || c == '\\' || (c == '.' && id.empty());
    id += unsafe ? fmt::format("%{:02X}", c) : std::string(1, static_cast<char>(c));
  }
  return id.size() > longest ? digest({name}) : id;
}

std::string digest(WordList parts) {
  boost::hash2::sha2_256 hash;
  for (const std::string_view part : parts) {
    hash.update(part.data(), part.size());
    hash.update("", 1);
  }
  return to_string(hash.result()).substr(0, 32);
}

}  // namespace vqood
