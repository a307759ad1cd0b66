#include "imaging/file_names.hpp"

#include <fmt/format.h>

#include "imaging/studies/text.hpp"

namespace vqood {

std::string FileNames::next(std::string_view id) {
  std::string safe = safe_id(id);
  int& uses = uses_[lower_case(safe)];
  if (++uses == 1) return safe;
  // That too may be the id of another case.
  return next(fmt::format("{}~{}", safe, uses));
}

}  // namespace vqood
