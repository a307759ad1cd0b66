#include "infer/verdict/tail.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "support/random.hpp"

namespace vqood {
namespace {

constexpr double no_least_deviation = 1e-9;

double normal_beyond(double value) {
  return std::erfc(value / std::numbers::sqrt2) / 2;
}

struct Trials {
  double mean_rate = 0;
  double share_within_interval = 0;
};

/// Calibrates many times on `count` values of shape(normal). `unshape` is its inverse.
Trials try_thresholds(int count, double rate, const std::function<double(double)>& shape,
                      const std::function<double(double)>& unshape) {
  constexpr int trials = 2000;
  Random random{static_cast<std::uint64_t>(count)};
  std::vector<double> sample(count);
  const auto [low, high] = Tail(sample, 1).rate_interval(rate);
  Trials result;
  for (int i = 0; i < trials; ++i) {
    std::ranges::generate(sample, [&] { return shape(random.normal()); });
    const double real = normal_beyond(unshape(Tail(sample, no_least_deviation).threshold(rate)));
    result.mean_rate += real / trials;
    result.share_within_interval += low <= real && real <= high ? 1.0 / trials : 0;
  }
  return result;
}

TEST_CASE("normal scores are flagged at the rate asked for, from few cases as from many") {
  for (const int count : {5, 12, 40, 500}) {
    for (const double rate : {0.01, 0.05, 0.2}) {
      INFO(count, " cases at ", rate);
      const Trials trials = try_thresholds(count, rate, std::identity(), std::identity());
      CHECK(trials.mean_rate / rate == doctest::Approx(1).epsilon(0.1));
      CHECK(trials.share_within_interval > 0.86);
    }
  }
}

TEST_CASE("skewed scores are too, once ranks reach that far") {
  for (const int count : {25, 500}) {
    const Trials trials = try_thresholds(
        count, 0.05, [](double x) { return std::exp(x); }, [](double x) { return std::log(x); });
    CHECK(trials.mean_rate / 0.05 == doctest::Approx(1).epsilon(0.05));
  }
}

TEST_CASE("a p-value falls from 1 to 0, through the ranks, also with ties or one case") {
  CHECK(Tail({3, 1, 2, 4}, 1).p_value(3) == doctest::Approx(2.0 / 5));
  CHECK(Tail({0}, 1).threshold(0.05) < 3.1);
  for (const std::vector<double>& sample : {std::vector<double>{1}, {1, 1, 1}, {0, 1, 1, 5}}) {
    const Tail tail(sample, 0.5);
    double before = 1;
    for (int tenths = -100; tenths <= 100; ++tenths) {
      const double p_value = tail.p_value(tenths / 10.0);
      CHECK((p_value > 0 && p_value <= before));
      before = p_value;
    }
    CHECK(tail.p_value(1e9) < 1e-6);
  }
}

}  // namespace
}  // namespace vqood
