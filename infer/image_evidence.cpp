#include "infer/image_evidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace vqood {

namespace {

constexpr int octaves = 5;
constexpr std::array quantiles{0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98};
/// Keeps the logarithms of dark and of smooth images within bounds.
constexpr double least_intensity = 0.01;
constexpr double least_detail = 1e-5;

/// One channel of one slice. Pixels outside the scan are NaN.
struct Plane {
  int height = 0;
  int width = 0;
  std::vector<float> pixels;
};

Plane plane_of(const Case& scan, int slice, int channel, int channels) {
  const Batch& all = scan.slices;
  Plane plane{scan.extent.height, scan.extent.width,
              std::vector<float>(scan.extent.slice_pixels())};
  float* to = plane.pixels.data();
  for (std::int64_t row = 0; row < plane.height; ++row) {
    const float* from =
        &all.input[(std::int64_t{slice} * all.height + row) * all.width * all.channels];
    for (int x = 0; x < plane.width; ++x, from += all.channels) {
      const bool inside = from[channel] != 0 || std::any_of(from, from + channels, std::identity());
      *to++ = inside ? from[channel] : NAN;
    }
  }
  return plane;
}

/// How bright the scan is, and where, from a sample of its pixels.
class Brightness {
 public:
  void add(const Plane& plane, int slice) {
    constexpr int step = 3;
    // Staggered, so that all pixels of a small image get their turn.
    for (int row = slice % step; row < plane.height; row += step) {
      Patch* patches =
          &patches_[std::size_t{patches_across} * (row * patches_across / plane.height)];
      for (int x = slice / step % step; x < plane.width; x += step) {
        const float value = plane.pixels[std::size_t{1} * row * plane.width + x];
        if (std::isnan(value)) continue;
        Patch& patch = patches[x * patches_across / plane.width];
        patch.sum += sample_.emplace_back(std::max(value, 0.0F));
        ++patch.pixels;
      }
    }
  }

  [[nodiscard]] double mean() const {
    const double sum = std::accumulate(sample_.begin(), sample_.end(), 0.0);
    return sum / static_cast<double>(sample_.size()) + least_intensity;
  }

  /// A patch that lies outside the scan counts as average.
  [[nodiscard]] std::vector<float> log_layout() const {
    const double whole = mean();
    std::vector<float> logs(patches_.size());
    std::ranges::transform(patches_, logs.begin(), [&](const Patch& patch) {
      return patch.pixels == 0 ? 0 : std::log((patch.sum / patch.pixels + least_intensity) / whole);
    });
    return logs;
  }

  std::vector<float> log_quantiles() {
    std::vector<float> logs;
    auto from = sample_.begin();
    for (const double share : quantiles) {
      const auto last = static_cast<double>(sample_.size() - 1);
      const auto place = sample_.begin() + std::lround(share * last);
      std::nth_element(from, place, sample_.end());
      logs.push_back(static_cast<float>(std::log(*place + least_intensity)));
      from = place;
    }
    return logs;
  }

 private:
  static constexpr int patches_across = 4;

  struct Patch {
    double sum = 0;
    double pixels = 0;
  };

  std::array<Patch, std::size_t{patches_across} * patches_across> patches_;
  std::vector<float> sample_{0};  // Never empty, even for a blank scan.
};

/// The mean size of the Haar wavelet's details, at each octave and in three directions: a coarse
/// spectrum, which blur, noise and ghosts all change.
class Texture {
 public:
  void add(Plane plane) {
    for (Octave& octave : octaves_) plane = split(plane, octave);
  }

  [[nodiscard]] std::vector<float> log_details(double brightness) const {
    std::vector<float> logs;
    for (const Octave& octave : octaves_) {
      for (const double sum : octave.details) {
        const double detail = sum / std::max(octave.squares, 1.0) + least_detail;
        logs.push_back(static_cast<float>(std::log(detail / brightness)));
      }
    }
    return logs;
  }

 private:
  struct Octave {
    std::array<double, 3> details{};
    double squares = 0;
  };

  /// Adds the details of each square of 2x2 pixels to `octave`, and returns their means.
  static Plane split(const Plane& fine, Octave& octave) {
    Plane coarse{fine.height / 2, fine.width / 2};
    coarse.pixels.resize(std::size_t{1} * coarse.height * coarse.width);
    float* to = coarse.pixels.data();
    Octave sums = octave;
    for (std::int64_t row = 0; row < coarse.height; ++row) {
      const float* above = fine.pixels.data() + 2 * row * fine.width;
      const float* below = above + fine.width;
      for (int x = 0; x < 2 * coarse.width; x += 2) {
        const auto [a, b, c, d] = std::array{above[x], above[x + 1], below[x], below[x + 1]};
        *to = (a + b + c + d) / 4;
        if (std::isnan(*to++)) continue;
        sums.details[0] += std::abs(a - b + c - d) / 4;
        sums.details[1] += std::abs(a + b - c - d) / 4;
        sums.details[2] += std::abs(a - b - c + d) / 4;
        ++sums.squares;
      }
    }
    octave = sums;
    return coarse;
  }

  std::array<Octave, octaves> octaves_;
};

}  // namespace

Evidence image_evidence(const Case& scan, const std::vector<std::string>& channels) {
  Evidence evidence{.unlikeness = 1};
  const auto count = static_cast<int>(channels.size());
  for (int channel = 0; channel < count; ++channel) {
    Brightness brightness;
    Texture texture;
    for (int slice = 0; slice < scan.extent.slices; ++slice) {
      Plane plane = plane_of(scan, slice, channel, count);
      brightness.add(plane, slice);
      texture.add(std::move(plane));
    }
    const std::string& name = channels[channel];
    evidence.parts["texture of " + name] = texture.log_details(brightness.mean());
    evidence.parts["layout of " + name] = brightness.log_layout();
    evidence.parts["intensities of " + name] = brightness.log_quantiles();
  }
  return evidence;
}

}  // namespace vqood
