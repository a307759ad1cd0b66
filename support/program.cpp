#include "support/program.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <exception>
#include <new>

namespace vqood {

int run_program(CLI::App& app, int argc, char** argv, const std::function<bool()>& work) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt(app.get_name()));
  spdlog::set_pattern("%v");
  // A limit on the size of files is then an error like any full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  app.set_version_flag("--version", app.get_name() + " " VQOOD_VERSION);
  try {
    app.parse(argc, argv);
    return work() ? 0 : 1;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::bad_alloc&) {
    spdlog::error("{}: out of memory. Use a smaller batch or a machine with more.", app.get_name());
  } catch (const std::exception& error) {
    spdlog::error("{}: {}", app.get_name(), error.what());
  }
  return 1;
}

}  // namespace vqood
