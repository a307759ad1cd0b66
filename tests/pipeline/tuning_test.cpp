#include <doctest/doctest.h>

#include <cstdlib>

#include "engine/cuda/cuda_device.hpp"
#include "tests/cudnn/fake_gpu.hpp"

namespace vqood::testing {
namespace {

bool takes_a_fused_plan(Device& device) {
  const Shape shape{1, 4, 4, 8};
  const Buffer memory = device.allocate(4096);
  const auto view = [&](int place, Shape of) {
    return View{memory.get() + 1024 * place, DType::f32, of};
  };
  const kernels::Call call = kernels::Conv{
      {{}, view(0, shape), view(1, {8, 1, 1, 8}), false, view(2, {.c = 8}), {}, view(3, shape)}};
  const auto executable = device.prepare({&call, 1});
  fake_gpu().fused_runs = 0;
  executable->run();
  float result = 0;
  device.copy(&result, view(3, shape).data, sizeof result);
  return fake_gpu().fused_runs > 0;
}

}  // namespace

TEST_CASE("a GPU takes an earlier process's plans, although it has no cache and times otherwise") {
  ::unsetenv("XDG_CACHE_HOME");
  ::unsetenv("HOME");
  const auto first = open_cuda_device(0);
  REQUIRE(takes_a_fused_plan(*first));

  fake_gpu().fused_milliseconds = 9;
  const auto second = open_cuda_device(0);
  CHECK_FALSE(takes_a_fused_plan(*second));
  second->adopt(first->tuning());
  CHECK(takes_a_fused_plan(*second));
  CHECK(second->tuning().choices == first->tuning().choices);

  fake_gpu().fused_plans_lose_bias = true;
  second->adopt(first->tuning());
  CHECK_FALSE(takes_a_fused_plan(*second));
}

}  // namespace vqood::testing
