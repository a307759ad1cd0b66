#pragma once

#include <vector>

#include "imaging/grids.hpp"
#include "imaging/studies/image.hpp"

namespace vqood {

/// The mutual information of two images at a fixed set of points, as a smooth function of the
/// motion between them. As in Mattes et al. (2003), the moving image's intensities enter the joint
/// histogram through a cubic B-spline.
class MutualInformation {
 public:
  struct Value {
    double nats = 0;
    Eigen::Matrix<double, 3, 4> gradient;  ///< By each entry of the motion's matrix.
  };

  /// The moving image must outlive this. Its bins are set from what it shows under `start`.
  MutualInformation(const Image& fixed, const Image& moving, const std::vector<Point>& points,
                    const Affine& start);

  /// `motion` takes a point of the fixed image into the moving one.
  [[nodiscard]] Value at(const Affine& motion) const;

 private:
  /// Where intensities lie among the bins.
  struct Scale {
    Scale() = default;
    explicit Scale(std::vector<float> intensities);

    float lowest = 0;
    float bins_per_unit = 0;
  };

  const Image* moving_;
  std::vector<Eigen::Vector4f> points_;  ///< Homogeneous.
  std::vector<int> fixed_bins_;
  Scale moving_scale_;
};

}  // namespace vqood
