// What the back end asks of the real kernels beyond the table of cases, on the emulator.

#include <doctest/doctest.h>

#include <sstream>

#include "engine/cpu/cpu_device.hpp"
#include "engine/cuda/self_test.hpp"
#include "kernels/cuda/bias.hpp"
#include "tests/cuda/emulator/emulated_device.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

using emulator::EmulatedDevice;
using emulator::Order;
using kernels::cuda::SearchKernel;

void check_finish(DType real, const Shape& shape, EpilogueForm form, bool biased) {
  EmulatedDevice device(Order::shuffled, SearchKernel::plain, 1);
  Trial trial(device, "finish_in_place " + to_text(shape) + " " + form.text());
  const auto present = [&](DType dtype, const Shape& extent) {
    return trial.constant(dtype, extent, trial.normal(extent));
  };
  const Operand result = present(real, shape);
  const Operand bias = biased ? present(DType::f32, {.c = shape.c}) : Operand{};
  const Operand addend = form.addend ? present(real, shape) : Operand{};
  kernels::cuda::finish_in_place(result, bias, {addend, form.relu},
                                 {static_cast<CUstream_st*>(&device.gpu()), 1});
  trial.expect(result, tabulate(shape.size(), [&](auto i) {
                 return form.apply(result[i] + bias[i % shape.c] + addend[i]);
               }));
}

}  // namespace

TEST_CASE("an unfused convolution's bias and epilogue are applied in place") {
  for (const DType real : {DType::f32, DType::bf16}) {
    for (const Shape& shape : activation_shapes) {
      for (const EpilogueForm form : epilogue_forms) {
        for (const bool biased : {false, true}) check_finish(real, shape, form, biased);
      }
    }
  }
}

TEST_CASE("the self-test raises no false alarm about the real kernels") {
  EmulatedDevice device(Order::forward, SearchKernel::group_mma, gpu::probe_multiprocessors);
  const auto test = gpu::run_self_test(device, *open_cpu_device(), [](auto) { return false; });
  std::istringstream table(test.table);
  std::size_t lines = 0;
  for (std::string line; std::getline(table, line); ++lines) {
    // The emulator has no convolutions.
    CHECK_MESSAGE((line.find("WRONG") != std::string::npos) == line.starts_with("convolutions"),
                  line);
  }
  CHECK(lines == 2 * gpu::probes().size());
}

}  // namespace vqood::testing
