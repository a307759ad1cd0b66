#include "imaging/mutual_information.hpp"

#include <algorithm>
#include <cstddef>

#include "imaging/trilinear.hpp"

namespace vqood {

namespace {

constexpr int bins = 32;
constexpr int spline_reach = 4;

/// A row for each of the fixed image's bins.
using Histogram = Eigen::Array<float, bins, bins + spline_reach, Eigen::RowMajor>;

std::vector<Trilinear::Sample> sample(const Image& image, const Affine& motion,
                                      const std::vector<Eigen::Vector4f>& points) {
  const Eigen::Matrix4f map =
      (index_to_world(image.grid).inverse() * motion).matrix().cast<float>();
  const Trilinear linear(image);
  std::vector<Trilinear::Sample> samples(points.size());
#pragma omp parallel for
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector4f index = map * points[i];
    samples[i] = linear.at(index.x(), index.y(), index.z());
  }
  return samples;
}

std::vector<float> values_of(const std::vector<Trilinear::Sample>& samples) {
  std::vector<float> values(samples.size());
  std::ranges::transform(samples, values.begin(), &Trilinear::Sample::value);
  return values;
}

/// The spline's weights on four bins in a row, for a value `t` of the way through the second.
Eigen::Array4f spline(float t) {
  using Weights = Eigen::Array4f;
  return (((Weights(-1, 3, -3, 1) * t + Weights(3, -6, 3, 0)) * t + Weights(-3, 0, 3, 0)) * t +
          Weights(1, 4, 1, 0)) *
         (1.0F / 6);
}

Eigen::Array4f spline_slope(float t) {
  using Weights = Eigen::Array4f;
  return ((Weights(-1, 3, -3, 1) * t + Weights(2, -4, 2, 0)) * t + Weights(-1, 0, 1, 0)) * 0.5F;
}

}  // namespace

/// A few bright voxels, such as the bladder's, must not crowd the rest into a few bins.
MutualInformation::Scale::Scale(std::vector<float> intensities) {
  const std::ptrdiff_t tail = std::ssize(intensities) / 200;
  std::ranges::nth_element(intensities, intensities.begin() + tail);
  lowest = intensities[tail];
  const auto highest = intensities.end() - 1 - tail;
  std::ranges::nth_element(intensities, highest);
  bins_per_unit = *highest > lowest ? bins / (*highest - lowest) : 0;
}

MutualInformation::MutualInformation(const Image& fixed, const Image& moving,
                                     const std::vector<Point>& points, const Affine& start)
    : moving_(&moving) {
  for (const Point& point : points) points_.emplace_back(point.homogeneous().cast<float>());
  moving_scale_ = Scale(values_of(sample(moving, start, points_)));
  const std::vector<float> values = values_of(sample(fixed, Affine::Identity(), points_));
  const Scale scale(values);
  for (const float value : values) {
    const float bin = (value - scale.lowest) * scale.bins_per_unit;
    fixed_bins_.push_back(static_cast<int>(bin > 0 ? std::min<float>(bin, bins - 1) : 0));
  }
}

MutualInformation::Value MutualInformation::at(const Affine& motion) const {
  const std::vector<Trilinear::Sample> samples = sample(*moving_, motion, points_);
  const auto place = [&](std::size_t i) {
    const float bin = (samples[i].value - moving_scale_.lowest) * moving_scale_.bins_per_unit;
    return bin > 0 ? std::min<float>(bin, bins) : 0;
  };
  const auto count = static_cast<float>(samples.size());

  Histogram joint = Histogram::Constant(1e-6F);  // Keeps the logarithms finite.
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const auto bin = static_cast<int>(place(i));
    joint.row(fixed_bins_[i]).segment<spline_reach>(bin) += spline(place(i) - bin).transpose();
  }
  joint /= count;
  const Histogram apart = (joint.rowwise().sum().matrix() * joint.colwise().sum().matrix()).array();
  const Histogram log_ratio = (joint / apart).log();

  Eigen::Matrix4f by_index = Eigen::Matrix4f::Zero();
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (place(i) == 0 || place(i) == bins) continue;
    const auto bin = static_cast<int>(place(i));
    const auto ratios = log_ratio.row(fixed_bins_[i]).segment<spline_reach>(bin).transpose();
    const float gain = (ratios * spline_slope(place(i) - bin)).sum();
    for (int axis = 0; axis < 3; ++axis) {
      by_index.col(axis) += gain * samples[i].slope[axis] * points_[i];
    }
  }
  const Eigen::Matrix3d to_index = index_to_world(moving_->grid).linear().inverse();
  return {(joint * log_ratio).cast<double>().sum(),
          to_index.transpose() * by_index.leftCols<3>().transpose().cast<double>() *
              (moving_scale_.bins_per_unit / count)};
}

}  // namespace vqood
