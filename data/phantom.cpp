#include "data/phantom.hpp"

#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <future>
#include <numeric>
#include <utility>

#include "data/limits.hpp"
#include "data/normalise.hpp"
#include "data/phantom_anatomy.hpp"
#include "data/phantom_scanner.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

using phantom::Anatomy;
using phantom::PerTissue;
using phantom::Point;

constexpr float field_of_view = 120;
constexpr int t2_matrix = 200;        // 0.6 mm
constexpr int diffusion_matrix = 60;  // 2 mm
constexpr int most_threads = 16;      // Each holds a whole case.

struct Protocol {
  const char* collection;
  float low_b = 50;
  float high_b = 800;
  int diffusion_coarseness = 1;
  bool has_coil = false;
};

/// In the order of `Shift`.
constexpr std::array<Protocol, 4> protocols{{
    {.collection = "synthetic"},
    {.collection = "synthetic-endorectal-coil", .has_coil = true},
    {.collection = "synthetic-b-values", .low_b = 200, .high_b = 2000},
    {.collection = "synthetic-low-resolution-dwi", .diffusion_coarseness = 3},
}};

/// The three acquisitions: T2-weighted, and diffusion at the low and the high b.
template <class Value>
using PerSequence = std::array<Value, 3>;

PerSequence<PerTissue> draw_tissue_signals(const Protocol& protocol, Random& random) {
  PerSequence<PerTissue> signals{};
  for (std::size_t i = 0; i < phantom::tissue_count; ++i) {
    phantom::TissueProperties tissue = phantom::typical_tissues[i];
    tissue.t2 *= random.uniform(0.9F, 1.1F);
    tissue.diffusivity *= random.uniform(0.93F, 1.07F);
    signals[0][i] = phantom::t2_signal(tissue);
    signals[1][i] = phantom::diffusion_signal(tissue, protocol.low_b);
    signals[2][i] = phantom::diffusion_signal(tissue, protocol.high_b);
  }
  return signals;
}

/// Surface coils leave a slight slope; a loop in the rectum adds a field that falls with distance.
class Sensitivity {
 public:
  Sensitivity(const Protocol& protocol, const phantom::Ellipsoid& rectum, Random& random)
      : slope_{random.uniform(-0.001F, 0.001F), random.uniform(-0.002F, 0.002F)},
        loop_{rectum.centre.x, rectum.centre.y - 0.6F * rectum.radii.y},
        loop_gain_(protocol.has_coil ? random.uniform(6, 10) : 0) {}

  [[nodiscard]] float at(const Point& point) const {
    constexpr float loop_radius = 20;
    const Point away{point.x - loop_.x, point.y - loop_.y, point.z / 2};
    const float spread =
        1 + (away.x * away.x + away.y * away.y + away.z * away.z) / (loop_radius * loop_radius);
    return 1 + slope_.x * point.x + slope_.y * point.y + loop_gain_ / (spread * std::sqrt(spread));
  }

 private:
  Point slope_;
  Point loop_;
  float loop_gain_;
};

/// Thicker where there are few, so that they still span the gland.
float slice_thickness(const PhantomOptions& options) {
  return std::clamp(60.0F / static_cast<float>(options.slices), 3.0F, 5.0F);
}

/// A patient's signals, before noise and blur, and masks.
struct Subject {
  PerSequence<std::vector<float>> signals;
  std::vector<std::uint8_t> gland;
  std::vector<std::uint8_t> lesion;
};

Subject draw_subject(const PhantomOptions& options, const Protocol& protocol, bool has_cancer,
                     Random& random) {
  const float pixel = field_of_view / static_cast<float>(options.size);
  const float thickness = slice_thickness(options);
  const auto centred = [](int index, int count) {
    return static_cast<float>(2 * index + 1 - count) / 2;
  };
  const float reach = thickness * centred(options.slices - 1, options.slices);
  const Anatomy anatomy({has_cancer, protocol.has_coil, reach, pixel}, random);
  const Sensitivity sensitivity(protocol, anatomy.rectum(), random);
  const PerSequence<PerTissue> tissue_signals = draw_tissue_signals(protocol, random);

  Subject subject;
  const auto add_voxel = [&](const Point& point) {
    const phantom::Voxel voxel = anatomy.at(point);
    const float gain = sensitivity.at(point);
    for (std::size_t i = 0; i < tissue_signals.size(); ++i) {
      subject.signals[i].push_back(gain * std::inner_product(voxel.shares.begin(),
                                                             voxel.shares.end(),
                                                             tissue_signals[i].begin(), 0.0F));
    }
    subject.gland.push_back(voxel.in_gland);
    subject.lesion.push_back(voxel.in_lesion);
  };
  for (int z = 0; z < options.slices; ++z) {
    for (int y = 0; y < options.size; ++y) {
      for (int x = 0; x < options.size; ++x) {
        add_voxel({pixel * centred(x, options.size), pixel * centred(y, options.size),
                   thickness * centred(z, options.slices)});
      }
    }
  }
  return subject;
}

std::map<std::string, std::vector<float>> scan(const Subject& subject, const Protocol& protocol,
                                               int size, Random& random) {
  const float t2_noise = random.uniform(0.012F, 0.022F);
  const float diffusion_noise = random.uniform(0.005F, 0.009F);
  const int matrix = std::min(size, diffusion_matrix) / protocol.diffusion_coarseness;
  const auto t2 =
      phantom::acquire(subject.signals[0], size, std::min(size, t2_matrix), t2_noise, random);
  const auto low = phantom::acquire(subject.signals[1], size, matrix, diffusion_noise, random);
  const auto high = phantom::acquire(subject.signals[2], size, matrix, diffusion_noise, random);
  DiffusionChannels diffusion =
      derive_diffusion({protocol.low_b, low}, {protocol.high_b, high}, subject.gland);
  return {{"t2w", normalise_t2w(t2)},
          {"adc", std::move(diffusion.adc)},
          {"dwi", std::move(diffusion.dwi)}};
}

void require_within_limits(const PhantomOptions& options) {
  const std::size_t cases = options.cases + (protocols.size() - 1) * options.shifted;
  require(cases > 0 && cases <= limits::cases,
          "A cohort holds from 1 to {} cases, not {}. Change --cases or --shifted.", limits::cases,
          cases);
  require(Extent{options.slices, options.size, options.size}.voxels() <= limits::case_voxels,
          "A case holds at most {} voxels. Lower --size or --slices.", limits::case_voxels);
}

}  // namespace

CaseRecord phantom_case(const PhantomOptions& options, Shift shift, int index) {
  const Protocol& protocol = protocols.at(static_cast<std::size_t>(shift));
  Random random{options.seed, static_cast<std::uint64_t>(shift), static_cast<std::uint64_t>(index)};
  Subject subject = draw_subject(options, protocol, index % 2 == 1, random);

  const std::string id = fmt::format("{}-{}-{:06}", protocol.collection, options.seed, index);
  const double pixel = double{field_of_view} / options.size;
  return {.info = {.id = id,
                   .collection = protocol.collection,
                   .patient = id,
                   .label = std::ranges::max(subject.lesion),
                   .spacing = {{slice_thickness(options), pixel, pixel}}},
          .extent = {options.slices, options.size, options.size},
          .images = scan(subject, protocol, options.size, random),
          .masks = {{"gland", std::move(subject.gland)}, {"lesion", std::move(subject.lesion)}}};
}

void write_phantom_cohort(const std::filesystem::path& path, const PhantomOptions& options) {
  require_within_limits(options);
  CohortWriter writer(path);
  std::deque<std::future<CaseRecord>> under_way;
  const auto write_until = [&](int left) {
    for (; std::ssize(under_way) > left; under_way.pop_front()) writer.add(under_way.front().get());
  };
  for (const Shift shift :
       {Shift::none, Shift::b_values, Shift::endorectal_coil, Shift::low_resolution_dwi}) {
    const int count = shift == Shift::none ? options.cases : options.shifted;
    for (int index = 0; index < count; ++index) {
      under_way.push_back(std::async(std::launch::async, phantom_case, options, shift, index));
      write_until(std::min(omp_get_max_threads(), most_threads));
    }
  }
  write_until(0);
  writer.commit();
}

}  // namespace vqood
