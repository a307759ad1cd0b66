// The training loop and its checkpoints, with stages that it has never heard of.

#include "train/fit.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <fstream>
#include <numeric>

#include "engine/cpu/cpu_device.hpp"
#include "support/error.hpp"
#include "tests/data/cohorts.hpp"

namespace vqood::test {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

/// Called at each step, and in each validation.
using Hook = std::function<void(Parameters&)>;

/// Its one weight depends on every batch, rate and count so far.
class ToyStage final : public Stage {
 public:
  ToyStage(Parameters& parameters, std::string metric, Hook hook)
      : parameters_(parameters), metric_(std::move(metric)), hook_(std::move(hook)) {}

  [[nodiscard]] std::string name() const override { return "toy"; }
  [[nodiscard]] int epochs() const override { return 2; }
  Parameters& parameters() override { return parameters_; }
  [[nodiscard]] Pass pass(int epoch) const override { return {{{0, 0}, {0, 1}}, 1, epoch}; }
  [[nodiscard]] double rate(int /*epoch*/, double progress) const override { return 1 - progress; }

  Metrics step(const Batch& batch, double rate) override {
    weight() +=
        static_cast<float>(rate * ++steps_ * std::reduce(batch.input.begin(), batch.input.end()));
    const Metrics metrics{{"loss", weight()}, {metric_, rate}};
    hook_(parameters_);
    return metrics;
  }
  Metrics validate(Loader& /*loader*/) override {
    hook_(parameters_);
    heed_stop_request();
    return {{"loss", std::sin(weight())}};
  }
  void expose(State& state) override { state.keep("steps", steps_); }

 private:
  float& weight() { return *parameters_.view("weight").as<float>(); }

  Parameters& parameters_;
  std::string metric_;
  Hook hook_;
  int steps_ = 0;
};

struct ThreeStages {
  ~ThreeStages() { fs::remove_all(folder); }

  /// Gives the weights, and then the log's columns but for the seconds.
  // NOLINTNEXTLINE(readability-make-member-function-const): it changes the folder.
  std::string train(const std::string& name, const Hook& hook = [](Parameters&) {}) {
    Run run({folder / name, true, 0}, *device);
    Loader loader(cohort, choose_task(cohort, {}), 16, 16, 1);
    std::string outcome;
    for (const char* metric : {"dice", "entropy", "dice"}) {
      Parameters parameters(*device, {{"weight", {1}}});
      ToyStage stage(parameters, metric, hook);
      fit(stage, loader, run);
      outcome += fmt::format("{}\n", parameters.save().at("weight").values[0]);
    }
    int column = 0;
    for (const char letter : run.log().text()) {
      column = letter == '\n' ? 0 : column + (letter == ',');
      if (column != 4) outcome += letter;
    }
    return outcome;
  }

  fs::path folder = fs::temp_directory_path() / fmt::format("vqood-fit-{}", ::getpid());
  std::unique_ptr<Device> device = open_cpu_device(1);
  CohortFile file{{small_case("a", {2, 16, 16})}};
  Cohort cohort{file.path()};
};

}  // namespace

TEST_CASE_FIXTURE(ThreeStages, "a stop in any step or validation of any stage changes nothing") {
  const std::string whole = train("whole");
  constexpr int moments = 3 * 2 * 3;
  for (int moment = 0; moment < moments; ++moment) {
    const std::string name = std::to_string(moment);
    int calls = 0;
    const Hook stop = [&](Parameters&) {
      if (calls++ == moment) std::raise(SIGTERM);
    };
    CHECK_THROWS_WITH(train(name, stop), Contains("--resume"));
    CHECK(calls == moment + 1);
    CHECK(train(name, stop) == whole);
    // Only a validation is done again.
    CHECK(calls == moments + (moment % 3 == 2 ? 1 : 0));
  }
}

TEST_CASE_FIXTURE(ThreeStages, "ruined weights never replace a sound checkpoint") {
  int calls = 0;
  const Hook ruin = [&](Parameters& parameters) {
    if (++calls == 8) *parameters.view("weight").as<float>() = INFINITY;
  };
  CHECK_THROWS_WITH(train("model", ruin), Contains("stopped being finite"));
  CHECK(train("model", ruin) == train("whole"));
  CHECK(calls == 19);
}

TEST_CASE_FIXTURE(ThreeStages, "a new metric gets a column, in the earlier rows too") {
  train("model");
  std::ifstream log(folder / "model.log.csv.partial");
  std::vector<std::string> lines;
  for (std::string line; std::getline(log, line);) lines.push_back(line);
  REQUIRE(lines.size() == 13);
  CHECK(lines[0].ends_with(",codes_bottom,entropy"));
  CHECK(lines[5].ends_with(",0.875"));
  for (const std::string& line : lines) CHECK(std::ranges::count(line, ',') == 14);
}

TEST_CASE("state that could not have been saved is refused by name") {
  TensorFile content{{{"w.weight", {{2}, {1, 2}}}}, {{"size", "99"}, {"flags", "[true]"}}};
  State state(State::Direction::restore, content, "");
  int size = 0;
  std::vector<std::uint8_t> flags(2);
  StateDict tensors;
  CHECK_THROWS_WITH(state.keep("size", size, 16), Contains("size is 99"));
  CHECK_THROWS_WITH(state.keep("other", size), Contains("other is missing"));
  CHECK_THROWS_WITH(state.keep("flags", std::span(flags)), Contains("flags has 1"));
  CHECK_THROWS_WITH(state.keep("w", tensors, {{"weight", {3}}}),
                    Contains("w.weight has the shape"));
}

}  // namespace vqood::test
