#include "data/phantom.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "data/normalise.hpp"
#include "data/phantom_scanner.hpp"

namespace vqood {
namespace {

constexpr PhantomOptions small{.size = 48, .slices = 6, .seed = 7};

/// The mean of value(record, voxel) over a mask, in ten cases.
template <class Value>
double mean_in(Shift shift, const char* mask, const Value& value) {
  double sum = 0;
  double count = 0;
  for (int index = 0; index < 10; ++index) {
    const CaseRecord record = phantom_case(small, shift, index);
    const std::vector<std::uint8_t>& inside = record.masks.at(mask);
    for (std::size_t i = 0; i < inside.size(); ++i) {
      if (inside[i] != 0) sum += value(record, i);
      count += inside[i];
    }
  }
  return sum / count;
}

auto channel(const char* name) {
  return [=](const CaseRecord& record, std::size_t i) { return record.images.at(name)[i]; };
}

TEST_CASE("a synthetic case depends on the seed and its index alone") {
  PhantomOptions other = small;
  other.cases = 3;
  const CaseRecord record = phantom_case(small, Shift::none, 1);
  CHECK(phantom_case(other, Shift::none, 1).images == record.images);
  CHECK(phantom_case(small, Shift::none, 3).images != record.images);
  other.seed = 8;
  CHECK(phantom_case(other, Shift::none, 1).images != record.images);
  CHECK(phantom_case(other, Shift::none, 1).info.id != record.info.id);
  CHECK(record.info.spacing == std::array<double, 3>{5, 2.5, 2.5});
}

TEST_CASE("every second case has a lesion, which lies in the gland") {
  for (int index = 0; index < 20; ++index) {
    const CaseRecord record = phantom_case(small, static_cast<Shift>(index / 5), index);
    CHECK(record.info.label == index % 2);
    CHECK(std::ranges::max(record.masks.at("lesion")) == index % 2);
    CHECK(
        std::ranges::equal(record.masks.at("lesion"), record.masks.at("gland"), std::less_equal{}));
  }
}

TEST_CASE("lesions restrict diffusion and are dark on T2") {
  const double gland_adc = 3000 * mean_in(Shift::none, "gland", channel("adc"));
  const double lesion_adc = 3000 * mean_in(Shift::none, "lesion", channel("adc"));
  CHECK((gland_adc > 1250 && gland_adc < 1700));
  CHECK((lesion_adc > 700 && lesion_adc < 1100));
  CHECK(mean_in(Shift::none, "lesion", channel("dwi")) >
        1.5 * mean_in(Shift::none, "gland", channel("dwi")));
  CHECK(mean_in(Shift::none, "lesion", channel("t2w")) <
        mean_in(Shift::none, "gland", channel("t2w")));
}

TEST_CASE("each shift has its physical effect") {
  CHECK(mean_in(Shift::b_values, "gland", channel("adc")) <
        0.8 * mean_in(Shift::none, "gland", channel("adc")));

  const auto roughness = [](const CaseRecord& record, std::size_t i) {
    const std::vector<float>& adc = record.images.at("adc");
    return std::abs(adc[i - 1] - 2 * adc[i] + adc[i + 1]);
  };
  CHECK(mean_in(Shift::low_resolution_dwi, "gland", roughness) <
        0.5 * mean_in(Shift::none, "gland", roughness));

  // The rectum is behind the gland, so the coil darkens what lies ten rows in front of it.
  const auto in_front = [](const CaseRecord& record, std::size_t i) {
    return record.images.at("t2w")[i - 10 * small.size];
  };
  CHECK(mean_in(Shift::endorectal_coil, "gland", in_front) <
        0.5 * mean_in(Shift::none, "gland", in_front));
}

TEST_CASE("noise is Rician, and resampling keeps a flat signal") {
  Random random{1};
  const std::vector<float> air = phantom::acquire(std::vector<float>(10000), 100, 100, 2, random);
  CHECK(std::reduce(air.begin(), air.end()) / 10000 ==
        doctest::Approx(2 * std::sqrt(std::numbers::pi / 2)).epsilon(0.02));
  const std::vector<float> flat = phantom::acquire(std::vector<float>(800, 3), 20, 7, 0, random);
  CHECK(flat.size() == 800);
  CHECK(std::ranges::min(flat) == doctest::Approx(3));
  CHECK(std::ranges::max(flat) == doctest::Approx(3));
}

TEST_CASE("channels recover an exponential decay, and stretch the T2's percentiles") {
  const auto decayed = [](float b) {
    return std::vector{400 * std::exp(-b * 1.5e-3F), 100 * std::exp(-b * 0.6e-3F), b, 0.0F};
  };
  const DiffusionChannels channels = derive_diffusion({50, decayed(50)}, {800, decayed(800)},
                                                      std::vector<std::uint8_t>{1, 0, 0, 0});
  CHECK(channels.adc[0] == doctest::Approx(0.5));
  CHECK(channels.dwi[0] == doctest::Approx(2 * std::exp(-3)));
  CHECK(channels.dwi[1] == doctest::Approx(0.5 * std::exp(-1.2)));
  CHECK(channels.adc[2] == 0);
  CHECK(channels.dwi[3] == 0);

  std::vector<float> ramp(10001);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const std::vector<float> t2w = normalise_t2w(ramp);
  CHECK(t2w[4] == 0);
  CHECK(t2w[1004] == doctest::Approx(0.1));
  CHECK(t2w[9996] == 1);
}

}  // namespace
}  // namespace vqood
