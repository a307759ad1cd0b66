#include "data/each_case.hpp"

#include <fmt/ranges.h>
#include <omp.h>

#include <algorithm>
#include <exception>
#include <ranges>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace vqood {

namespace {

constexpr int most_threads = 16;  // Each holds a whole case.
constexpr std::size_t most_faults_shown = 10;

}  // namespace

void for_each_case(const Cohort& cohort, const std::function<void(std::size_t)>& visit) {
  const std::size_t count = cohort.case_ids().size();
  std::vector<std::exception_ptr> thrown(count);
#pragma omp parallel for schedule(dynamic) \
    num_threads(std::min(omp_get_max_threads(), most_threads))
  for (std::size_t index = 0; index < count; ++index) {
    try {
      visit(index);
    } catch (...) {
      thrown[index] = std::current_exception();
    }
  }

  std::vector<std::string> faults;
  for (const std::exception_ptr& exception : thrown) {
    try {
      if (exception) std::rethrow_exception(exception);
    } catch (const Error& error) {
      faults.emplace_back(error.what());
    }
  }
  require(faults.empty(), "{} of {} cases cannot be used:\n  {}{}", faults.size(), count,
          fmt::join(faults | std::views::take(most_faults_shown), "\n  "),
          faults.size() > most_faults_shown ? "\n  ..." : "");
}

}  // namespace vqood
