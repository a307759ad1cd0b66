#include "bench/codebook/oracle.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "engine/cpu/cpu_device.hpp"

namespace vqood::bench {
namespace {

TEST_CASE("The benchmark's check tells wrong answers from right ones") {
  const Compute compute{open_cpu_device(), DType::bf16};
  const Problem problem(compute, {.vectors = 200, .dim = 96, .codes = 50});
  const kernels::Call call = problem.call;
  compute.device->prepare({&call, 1})->run();
  const Oracle oracle(problem);
  const View& indices = problem.call.indices;
  const View& distances = problem.call.distances;
  REQUIRE(oracle.judge(indices, distances).checked == 200);
  REQUIRE(oracle.judge(indices, distances).wrong == 0);
  auto* codes = indices.as<std::int32_t>();

  SUBCASE("a distance that is a little off") {
    distances.as<float>()[399] *= 1.001F;
    CHECK(oracle.judge(indices, distances).wrong == 1);
  }
  SUBCASE("a distance that is no number") {
    distances.as<float>()[0] = NAN;
    CHECK(oracle.judge(indices, distances).wrong == 1);
  }
  SUBCASE("no such code, and one code twice") {
    codes[0] = 50;
    codes[3] = codes[2];
    CHECK(oracle.judge(indices, {}).wrong == 2);
  }
  SUBCASE("the second code first") {
    for (int i = 0; i < 400; i += 2) std::swap(codes[i], codes[i + 1]);
    const Verdict verdict = oracle.judge(indices, {});
    CHECK(verdict.wrong > 170);
    CHECK(verdict.exact < 5);
  }
}

}  // namespace
}  // namespace vqood::bench
