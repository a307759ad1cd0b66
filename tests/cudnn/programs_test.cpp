// What vqood-train and vqood-infer say about a GPU, and with which status they end.

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/data/cohorts.hpp"

namespace vqood::test {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

/// Runs the programs in a folder of their own.
struct Shell {
  Shell() { fs::create_directory(folder); }
  ~Shell() { fs::remove_all(folder); }

  /// `command` starts with train or infer. Gives the status, and keeps the output.
  int run(const std::string& settings, const std::string& command) {
    const std::string line = fmt::format(
        "cd '{}' && XDG_CACHE_HOME=$PWD {} '{}'/fake_gpu_{} >output 2>&1", folder.string(),
        settings, fs::read_symlink("/proc/self/exe").parent_path().string(), command);
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
    std::getline(std::ifstream(folder / "output"), output, '\0');
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  [[nodiscard]] doctest::String said() const { return output.c_str(); }

  fs::path folder = fs::temp_directory_path() / fmt::format("vqood-programs-{}", ::getpid());
  std::string output;
};

/// Trains briefly, on a cohort with slices of the given side.
int train(Shell& shell, const std::string& settings, int side, const std::string& flags) {
  const Extent extent{2, side, side};
  const CohortFile cohort({small_case("a", extent), small_case("b", extent)});
  return shell.run(settings,
                   fmt::format("train '{}' --preset small --epochs 1 --detector-epochs 1 {}",
                               cohort.path().string(), flags));
}

}  // namespace

TEST_CASE_FIXTURE(Shell, "--self-test needs no other argument, and prints what a report needs") {
  CHECK(run("", "train --self-test") == 0);
  for (const char* part :
       {"vqood-train ", "CPU (", "sm_90", "driver", "cuDNN 9", "look-ups", "Passed."}) {
    CHECK(said() == Contains(part));
  }
  CHECK(run("FAKE_GPU_WRONG=1", "infer --self-test") == 1);
  for (const char* part : {"vqood-infer ", "nearest_codes is off", "FAILED", "as a bug"}) {
    CHECK(said() == Contains(part));
  }
}

TEST_CASE_FIXTURE(Shell, "--self-test honours --device, and claims no pass without a GPU") {
  const std::string no_gpu = "FAKE_GPU_ABSENT=1 CUDA_VISIBLE_DEVICES=";
  CHECK(run(no_gpu, "train --self-test") == 0);
  CHECK(said() == Contains("No GPU found, so nothing was tested."));
  CHECK(said() != Contains("Passed"));
  CHECK(run(no_gpu, "infer --self-test --device cuda") == 1);
  CHECK(said() == Contains("No GPU found."));
  CHECK(run("", "train --device cuda:1 --self-test") == 1);
  CHECK(said() == Contains("There is no GPU 1"));
  CHECK(run("FAKE_GPU_WRONG=1", "train --self-test --device cpu") == 0);
  CHECK(said() == Contains("nothing was tested"));
  CHECK(run("", "train --self-test --device tpu") == 2);
}

TEST_CASE_FIXTURE(Shell, "out of memory, training says how much it needs and names a batch") {
  CHECK(train(*this, "FAKE_GPU_MIB=2000", 240, "--batch 256") == 1);
  CHECK(said() == Contains("MiB are needed, and 2000 MiB can be had"));
  REQUIRE(said() == Contains("batch of 256; --batch "));
  const int advised = std::stoi(output.substr(output.rfind("--batch") + std::size("--batch")));
  CHECK((advised > 1 && advised < 100));
  CHECK(train(*this, "FAKE_GPU_MIB=100", 240, "--batch 32") == 1);
  CHECK(said() == Contains("No batch is likely to fit"));
}

TEST_CASE_FIXTURE(Shell, "both stages train through the back end") {
  CHECK_MESSAGE(train(*this, "", 16, "--batch 2") == 0, output);
  CHECK(said() == Contains("Running on GPU 0"));
}

TEST_CASE_FIXTURE(Shell, "the methods with other kernels train through it too") {
  for (const std::string method : {"memae", "mc-dropout", "prototype"}) {
    CHECK_MESSAGE(train(*this, "", 16, "--batch 4 --method " + method) == 0, output);
  }
}

TEST_CASE_FIXTURE(Shell, "out of memory, scoring stops and blames no case") {
  REQUIRE(train(*this, "", 16, "--device cpu") == 0);
  const CohortFile large({small_case("first", {2, 240, 240}), small_case("next", {2, 240, 240})});
  CHECK(run("FAKE_GPU_MIB=100", "infer model.safetensors '" + large.path().string() + "'") == 1);
  CHECK(said() == Contains("MiB can be had. The run stops at case first."));
  CHECK(said() != Contains("next"));
  CHECK_FALSE(fs::exists(folder / "scores/scores.csv"));
}

}  // namespace vqood::test
