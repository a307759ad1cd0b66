// Each pass against the plain graph, forward and backward, on the real networks.

#include <doctest/doctest.h>

#include <algorithm>
#include <map>

#include "engine/ops/region.hpp"
#include "engine/optimizer.hpp"
#include "kernels/operands.hpp"
#include "tests/engine/fixtures.hpp"
#include "tests/kernels/devices.hpp"
#include "train/reconstruction_graph.hpp"

namespace vqood {
namespace {

constexpr Shape slice{1, 96, 112, 2};

/// The rectangles that make up each slice's region.
using Regions = std::vector<std::vector<Box>>;

Batch batch_with(const Regions& regions) {
  Random random{1};
  const auto slices = static_cast<int>(regions.size());
  const std::int64_t pixels = slices * slice.slice_pixels();
  Batch batch{slices,
              slice.h,
              slice.w,
              slice.c,
              normal_values(pixels * slice.c, random),
              std::vector<float>(pixels, 1),
              std::vector<float>(pixels)};
  for (int i = 0; i < slices; ++i) {
    for (const Box& box : regions[i]) {
      for (int row = box.top; row < box.top + box.height; ++row) {
        std::fill_n(&batch.gland[(i * slice.h + row) * slice.w + box.left], box.width, 1);
      }
    }
  }
  return batch;
}

/// With biases and statistics that are not just 0 and 1.
void randomize(Parameters& parameters) {
  Random random{2};
  parameters.initialize(3);
  StateDict state = parameters.save();
  for (auto& [name, tensor] : state) {
    if (tensor.dims.size() > 1) continue;
    for (float& value : tensor.values) value += random.uniform(-0.2F, 0.2F);
  }
  parameters.load(state);
}

struct Outcome {
  std::map<std::string, std::vector<float>> values;
  std::vector<std::vector<std::int32_t>> indices;
  std::vector<std::string_view> calls;
  std::size_t arena_bytes = 0;
};

class Networks {
 public:
  explicit Networks(std::shared_ptr<Device> device)
      : device_(std::move(device)),
        detector_(*device_, DetectorSize{slice.c, 1, 4}),
        vqvae_(*device_, AutoencoderSize{slice.c, 8, 12, 10}) {
    randomize(detector_.parameters());
    randomize(vqvae_.parameters());
  }

  Outcome step(const Batch& batch, Mode mode, Passes passes) {
    // As tight as can be, so that a window one pixel short would show.
    Size largest;
    for (const Box& box : boxes_around(batch.gland, {slice.h, slice.w})) {
      largest = {std::max(largest.height, box.height), std::max(largest.width, box.width)};
    }
    const StageSetting setting{
        .slice = slice, .compute = {.passes = passes}, .weights = {.commitment = 30}};
    ReconstructionGraph graph(vqvae_, mode, detector_, setting, Region::gland, largest,
                              batch.slices);
    Optimizer optimizer(vqvae_.parameters(), 0);
    Program program = mode == Mode::training ? optimizer.compile(graph.loss(), graph.outputs())
                                             : Program(*device_, graph.graph, graph.outputs());
    graph.inputs.write(program, batch);
    program.run();

    Outcome outcome{.arena_bytes = program.arena_bytes()};
    for (const auto& [name, term] : graph.terms) {
      outcome.values[std::string(name)] = program.read(term);
    }
    for (const auto& [name, gradient] : optimizer.gradients()) {
      outcome.values[name] = gradient.values;
    }
    for (const Quantization& level : graph.reconstruction.levels) {
      const std::vector<std::int32_t> pairs = program.read<std::int32_t>(level.indices);
      outcome.indices.push_back(pairs);
    }
    for (const kernels::Call& call : program.calls()) outcome.calls.push_back(name_of(call));
    return outcome;
  }

 private:
  std::shared_ptr<Device> device_;
  Detector detector_;
  Autoencoder vqvae_;
};

void check_same(const Outcome& actual, const Outcome& plain) {
  REQUIRE(actual.indices == plain.indices);
  for (const auto& [name, values] : plain.values) {
    INFO(name);
    CHECK(relative_error(actual.values.at(name), values) < 1e-4);
  }
}

Passes only(bool Passes::* pass) {
  Passes passes = Passes::none();
  passes.*pass = true;
  // Only layers without a batch norm are cropped.
  passes.fold_norms = passes.fold_norms || passes.crop_to_region;
  return passes;
}

TEST_CASE("each pass changes the program, and not its results") {
  const Batch batch = batch_with({{{31, 47, 18, 21}}, {{50, 20, 9, 17}}});
  for (const auto& device : test_devices()) {
    Networks networks(device);
    for (const Mode mode : {Mode::training, Mode::frozen}) {
      const Outcome plain = networks.step(batch, mode, Passes::none());
      int index = 0;
      for (const auto pass : {&Passes::fold_norms, &Passes::compose_layers, &Passes::look_up_codes,
                              &Passes::crop_to_region, &Passes::fuse_epilogues}) {
        ++index;
        INFO("pass ", index, " on ", device->description());
        const Outcome outcome = networks.step(batch, mode, only(pass));
        CHECK(outcome.calls != plain.calls);
        CHECK((std::ranges::count(outcome.calls, "crop") > 0) == (pass == &Passes::crop_to_region));
        check_same(outcome, plain);
      }
      const Outcome shared = networks.step(batch, mode, only(&Passes::reuse_memory));
      CHECK(shared.arena_bytes < plain.arena_bytes / 2);
      CHECK(shared.values == plain.values);
    }
  }
}

TEST_CASE("all passes together hold for any region") {
  const std::map<std::string, Regions> kinds{
      {"empty", {{}, {}}},
      {"empty beside one pixel", {{}, {{47, 63, 1, 1}}}},
      {"whole", {{{0, 0, slice.h, slice.w}}, {{40, 40, 5, 5}}}},
      {"in the corners", {{{0, 0, 10, 7}}, {{slice.h - 6, slice.w - 11, 6, 11}}}},
      {"near the border", {{{1, 3, 10, 7}}, {{slice.h - 13, slice.w - 9, 10, 7}}}},
      {"across the coarsest pixels' edges", {{{47, 47, 2, 2}}, {{39, 55, 2, 2}}}},
      {"a full row", {{{45, 0, 1, slice.w}}, {{7, 9, 1, 3}}}},
      {"in pieces", {{{20, 30, 3, 3}, {51, 61, 4, 2}}, {{60, 8, 2, 9}, {33, 31, 1, 1}}}}};
  for (const auto& device : test_devices()) {
    Networks networks(device);
    for (const auto& [kind, regions] : kinds) {
      INFO(kind, " on ", device->description());
      const Batch batch = batch_with(regions);
      check_same(networks.step(batch, Mode::training, {}),
                 networks.step(batch, Mode::training, Passes::none()));
    }
  }
}

}  // namespace
}  // namespace vqood
