#pragma once

#include <cstddef>
#include <functional>

#include "data/cohort.hpp"

namespace vqood {

/// Calls `visit` with the index of every case, on several threads. Goes on past cases that throw,
/// and then fails with a list of them, so that the user can mend them all at once.
void for_each_case(const Cohort& cohort, const std::function<void(std::size_t)>& visit);

}  // namespace vqood
