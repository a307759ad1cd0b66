// Lets the Python tests see a cohort as the library reads it.
//
//   cohort_dump COHORT OUT [TARGET CHANNEL]
//
// Prints a line for each case, and writes all cases' inputs and targets to OUT.input and
// OUT.target.

#include <fmt/ranges.h>

#include <cstdio>
#include <fstream>

#include "data/case.hpp"
#include "data/survey.hpp"

namespace {

template <class Value>
void append(std::ofstream& file, const std::vector<Value>& values) {
  file.write(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value));
}

void dump(const std::vector<std::string>& arguments) {
  const vqood::Cohort cohort(arguments.at(1));
  vqood::TaskRequest request;
  if (arguments.size() > 3) request = {.target = arguments[3], .channels = {arguments.at(4)}};
  const vqood::Task task = choose_task(cohort, request);
  std::ofstream input(arguments.at(2) + ".input", std::ios::binary);
  std::ofstream target(arguments.at(2) + ".target", std::ios::binary);
  for (const std::string& id : cohort.case_ids()) {
    const vqood::Case read = read_case(cohort, id, task);
    fmt::println("{}|{}|{}|{}|{}", id, read.info.collection, read.info.patient,
                 read.label.value_or(-1), read.info.spacing.value_or(std::array<double, 3>{}));
    append(input, read.slices.input);
    append(target, read.slices.target);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    dump({argv, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    fmt::println(stderr, "{}", error.what());
    return 1;
  }
}
