#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace vqood {

/// The body of every program's main(): adds --version, parses the command line, sends messages to
/// standard error and runs `work`, which says whether all was done. Returns the exit status: 0 for
/// success, 1 for a failure and 2 for a wrong command line.
int run_program(CLI::App& app, int argc, char** argv, const std::function<bool()>& work);

}  // namespace vqood
