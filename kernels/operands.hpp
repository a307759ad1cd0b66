#pragma once

// What each call is named, what it reads and what it writes, for code that treats all calls alike.

#include <string_view>
#include <vector>

#include "kernels/calls.hpp"

namespace vqood::kernels {

/// Pointers into a call. Absent operands are left out; one that is updated is in both lists.
struct Operands {
  std::vector<View*> reads;
  std::vector<View*> writes;
};

Operands operands_of(Call& call);
std::vector<View> reads_of(Call call);
std::vector<View> writes_of(Call call);
std::string_view name_of(Call call);

}  // namespace vqood::kernels
