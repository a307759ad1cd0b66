#include "infer/image_evidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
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
  for (std::size_t row = 0; row < static_cast<std::size_t>(plane.height); ++row) {
    const float* from =
        &all.input[(std::size_t{1} * slice * all.height + row) * all.width * all.channels];
    for (int x = 0; x < plane.width; ++x, from += all.channels) {
      const bool inside = from[channel] != 0 || std::any_of(from, from + channels, std::identity());
      *to++ = inside ? from[channel] : NAN;
    }
  }
  return plane;
}

class Intensities {
 public:
  void add(const Plane& plane) {
    // Every third pixel is plenty.
    for (std::size_t i = 0; i < plane.pixels.size(); i += 3) {
      if (!std::isnan(plane.pixels[i])) sample_.push_back(std::max(plane.pixels[i], 0.0F));
    }
  }

  [[nodiscard]] double mean() const {
    return std::accumulate(sample_.begin(), sample_.end(), 0.0) /
           static_cast<double>(sample_.size());
  }

  std::vector<float> log_quantiles() {
    std::vector<float> logs;
    auto from = sample_.begin();
    for (const double share : quantiles) {
      const auto place =
          sample_.begin() + std::lround(share * static_cast<double>(sample_.size() - 1));
      std::nth_element(from, place, sample_.end());
      logs.push_back(static_cast<float>(std::log(*place + least_intensity)));
      from = place;
    }
    return logs;
  }

 private:
  std::vector<float> sample_{0};  // Never empty, even for a blank channel.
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
        logs.push_back(static_cast<float>(std::log(detail / (brightness + least_intensity))));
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
    for (std::size_t row = 0; row < static_cast<std::size_t>(coarse.height); ++row) {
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

void add_image_evidence(const Case& scan, const std::vector<std::string>& channels,
                        Evidence& evidence) {
  const auto count = static_cast<int>(channels.size());
  for (int channel = 0; channel < count; ++channel) {
    Intensities intensities;
    Texture texture;
    for (int slice = 0; slice < scan.extent.slices; ++slice) {
      Plane plane = plane_of(scan, slice, channel, count);
      intensities.add(plane);
      texture.add(std::move(plane));
    }
    auto& parts = evidence[image_kind];
    parts["texture of " + channels[channel]] = texture.log_details(intensities.mean());
    parts["intensities of " + channels[channel]] = intensities.log_quantiles();
  }
}

}  // namespace vqood
