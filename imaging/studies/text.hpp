#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vqood {

using WordList = std::initializer_list<std::string_view>;

inline constexpr std::string_view decimal_digits = "0123456789";

std::string lower_case(std::string_view text);
/// Without white space or NULs at its ends.
std::string_view unpadded(std::string_view text);
/// The runs between any of the separators, as views into `text`.
std::vector<std::string_view> pieces(std::string_view text, std::string_view separators);
/// The runs of letters and digits, as views into `text`.
std::vector<std::string_view> words_of(std::string_view text);
bool is_one_of(std::string_view word, WordList words);
bool has_word(std::string_view text, WordList words);
bool has_part(std::string_view text, WordList parts);
bool is_digits(std::string_view text);
/// The whole of `text`, if it is a finite number.
std::optional<double> to_number(std::string_view text);

/// Text that is not UTF-8 is taken for Latin-1, the usual character set of DICOM.
std::string as_utf8(std::string_view bytes);
/// A name that serves for an HDF5 group and for a file. What would not is written as %2F and so on.
std::string safe_id(std::string_view name);
/// A one-way hash, in hexadecimal.
std::string digest(WordList parts);

}  // namespace vqood
