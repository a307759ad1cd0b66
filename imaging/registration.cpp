#include "imaging/registration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <vector>

#include "imaging/mutual_information.hpp"
#include "imaging/resample.hpp"

namespace vqood {

namespace {

// Lengths are in millimetres.

struct Level {
  double sigma;
  std::size_t points;
  /// Far from the fit, a turn could lead to another hill.
  bool only_shifts = false;
};

constexpr std::array<Level, 3> levels{{{2.5, 8000, true}, {1.5, 15'000}, {1.5, 80'000}}};
constexpr double finest_spacing = 1.25;  // Diffusion images show nothing finer.
constexpr double reach = 50;
/// Points keep this far from the fixed image's ends, so that a slab of the same length still holds
/// them all, clear of its own ends, once it has shifted and turned.
constexpr double margin = 14;
constexpr std::size_t fewest_points = 2000;

constexpr double least_information = 0.05;  // In nats. An image of noise reaches about 0.01.
constexpr double furthest_shift = 15;
constexpr double most_degrees = 10;

/// A shift, then a rotation vector. That is given as the arc at `lever` from the centre, so that
/// all six move the points about equally.
using Pose = Eigen::Matrix<double, 6, 1>;
constexpr double lever = 35;

Affine motion_of(const Pose& pose, const Point& centre) {
  const Point turn = pose.tail<3>() / lever;
  return Eigen::Translation3d(centre + pose.head<3>()) *
         Eigen::AngleAxisd(turn.norm(), turn.normalized()) * Eigen::Translation3d(-centre);
}

Image coarsened(const Image& image) {
  const Eigen::Array3d spacing(image.grid.spacing.data());
  const Eigen::Array3d wider = spacing.max(finest_spacing);
  const Eigen::Array3i size = (size_of(image.grid) * spacing / wider).round().max(1).cast<int>();
  const Grid grid{.extent = {size.z(), size.y(), size.x()},
                  .spacing = {wider.x(), wider.y(), wider.z()},
                  .direction = image.grid.direction};
  return resample(image, centred_at(grid, centre_of(image.grid)));
}

/// Points around the centre that both images hold. They follow a sequence of low discrepancy, which
/// covers space more evenly than chance would, and without the artefacts of a lattice.
std::vector<Point> spread_points(const Grid& fixed, const Grid& moving, const Affine& motion,
                                 const Point& centre, std::size_t count) {
  constexpr double root = 1.2207440846057595;  // Of x^4 = x + 1.
  const Eigen::Array3d stride(1 / root, 1 / (root * root), 1 / (root * root * root));
  const Eigen::Array3d inset =
      (margin / Eigen::Array3d(fixed.spacing.data())).min(size_of(fixed) / 4);
  const Affine to_core = Eigen::Translation3d(-inset) * index_to_world(fixed).inverse();
  const Affine to_moving = index_to_world(moving).inverse() * motion;
  const Eigen::Array3d core_size = size_of(fixed) - 2 * inset;
  const Eigen::Array3d moving_size = size_of(moving);

  std::vector<Point> points;
  Eigen::Array3d share = Eigen::Array3d::Constant(0.5);
  for (std::size_t tries = 0; tries < 10 * count && points.size() < count; ++tries) {
    share += stride;
    share -= (share >= 1).cast<double>();
    const Point point = centre + reach * (2 * share - 1).matrix();
    if (is_inside(to_core * point, core_size) && is_inside(to_moving * point, moving_size)) {
      points.push_back(point);
    }
  }
  return points;
}

struct Foothold {
  Pose pose;
  double height = 0;
  Pose slope;
};

Foothold measure(const MutualInformation& information, const Pose& pose, const Point& centre,
                 const Level& level) {
  constexpr double delta = 1e-5;
  const Affine motion = motion_of(pose, centre);
  const auto [nats, gradient] = information.at(motion);
  Foothold foothold{pose, nats, Pose::Zero()};
  for (int i = 0; i < (level.only_shifts ? 3 : 6); ++i) {
    const Affine moved = motion_of(pose + delta * Pose::Unit(i), centre);
    foothold.slope[i] = gradient.cwiseProduct(moved.affine() - motion.affine()).sum() / delta;
  }
  return foothold;
}

/// BFGS, in steps no longer than the images' blur, which keeps it on the nearest hill.
Foothold climb(const MutualInformation& information, const Pose& start, const Point& centre,
               const Level& level) {
  const double longest_step = level.sigma;
  constexpr int most_measures = 60;
  using Matrix = Eigen::Matrix<double, 6, 6>;
  Foothold here = measure(information, start, centre, level);
  if (!(here.slope.norm() > 0)) return here;
  Matrix inverse_curvature = Matrix::Identity() * longest_step / 2 / here.slope.norm();
  Pose step = inverse_curvature * here.slope;
  for (int i = 0; i < most_measures && step.norm() > longest_step / 400; ++i) {
    const Foothold next = measure(information, here.pose + step, centre, level);
    if (next.height <= here.height) {
      step /= 3;
      continue;
    }
    const Pose drop = here.slope - next.slope;
    if (const double bend = step.dot(drop); bend > 0) {
      const Matrix keep = Matrix::Identity() - step * drop.transpose() / bend;
      inverse_curvature =
          keep * inverse_curvature * keep.transpose() + step * step.transpose() / bend;
    }
    here = next;
    step = inverse_curvature * here.slope;
    step *= std::min(1.0, longest_step / step.norm());
  }
  return here;
}

Registration judged(const Foothold& top, double unmoved_height, const Point& centre) {
  const double shift = top.pose.head<3>().norm();
  const double degrees = top.pose.tail<3>().norm() / lever * 180 / std::numbers::pi;
  if (!(top.height >= least_information))
    return {.refusal = "the images have too little in common"};
  if (shift > furthest_shift || degrees > most_degrees) {
    return {.refusal = fmt::format("{:.0f} mm and {:.0f} degrees are implausible", shift, degrees)};
  }
  if (top.height <= unmoved_height) return {.refusal = "the images agree best as they are"};
  return {motion_of(top.pose, centre), shift, degrees};
}

}  // namespace

Registration register_rigidly(const Image& fixed, const Image& moving, const Point& centre) {
  const Image small_fixed = coarsened(fixed);
  const Image small_moving = coarsened(moving);
  Foothold top{Pose::Zero()};
  double unmoved_height = 0;
  for (const Level& level : levels) {
    const Affine start = motion_of(top.pose, centre);
    const std::vector<Point> points =
        spread_points(fixed.grid, moving.grid, start, centre, level.points);
    if (points.size() < fewest_points) return {.refusal = "the images hardly overlap"};
    const Image blurred = blur(small_moving, level.sigma);
    const MutualInformation information(blur(small_fixed, level.sigma), blurred, points, start);
    top = climb(information, top.pose, centre, level);
    unmoved_height = information.at(Affine::Identity()).nats;
  }
  return judged(top, unmoved_height, centre);
}

}  // namespace vqood
