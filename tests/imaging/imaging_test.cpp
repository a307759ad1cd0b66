#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "imaging/file_names.hpp"
#include "imaging/find_gland.hpp"
#include "imaging/masks.hpp"
#include "imaging/mutual_information.hpp"
#include "imaging/registration.hpp"
#include "support/error.hpp"
#include "support/random.hpp"

namespace vqood {
namespace {

Image paint(const Extent& extent, const std::array<double, 3>& spacing,
            const std::function<double(const Point&)>& shade) {
  Image image{centred_at({.extent = extent, .spacing = spacing}, Point::Zero())};
  const Affine to_world = index_to_world(image.grid);
  for (int z = 0; z < extent.slices; ++z) {
    for (int y = 0; y < extent.height; ++y) {
      for (int x = 0; x < extent.width; ++x) {
        image.voxels.push_back(static_cast<float>(shade(to_world * Point(x, y, z))));
      }
    }
  }
  return image;
}

/// Smooth, and without a period that a registration could slip by.
double tissue(const Point& p) {
  return std::sin(p.x() / 9 + std::cos(p.z() / 11)) + std::cos(p.y() / 12 + p.x() * p.x() / 900) +
         std::sin(p.z() / 8 + p.y() / 23) + p.x() / 60;
}

const Image& t2w() {
  static const Image image = paint({20, 100, 100}, {1.2, 1.2, 3}, tissue);
  return image;
}

/// In another contrast, with noise. `motion` takes a point of the T2 into it.
Image diffusion(const Affine& motion, double signal = 1) {
  Random random{1};
  return paint({17, 64, 64}, {2, 2, 3.6}, [&, back = motion.inverse()](const Point& p) {
    return signal * std::abs(tissue(back * p) - 1) + 0.1 * random.normal();
  });
}

Affine rigid(const Point& shift, double degrees) {
  return Eigen::Translation3d(shift) *
         Eigen::AngleAxisd(degrees * std::numbers::pi / 180, Point(1, -2, 2) / 3);
}

TEST_CASE("the gradient of mutual information matches finite differences") {
  Random random{2};
  std::vector<Point> points(20'000);
  for (Point& p : points) p = 24 * Point::NullaryExpr([&] { return random.uniform(-1, 1); });
  const Image moving = paint({17, 64, 64}, {2, 2, 3.6}, tissue);
  const Affine motion = rigid({1, -2, 1}, 2);
  const MutualInformation information(t2w(), moving, points, motion);
  const auto gradient = information.at(motion).gradient;
  Eigen::Matrix<double, 3, 4> differences;
  for (int entry = 0; entry < 12; ++entry) {
    const double delta = entry < 9 ? 2e-3 : 5e-2;
    const auto moved = [&](double by) {
      Affine changed = motion;
      changed(entry % 3, entry / 3) += by;
      return information.at(changed).nats;
    };
    differences(entry) = (moved(delta) - moved(-delta)) / (2 * delta);
  }
  CHECK(differences.leftCols<3>().isApprox(gradient.leftCols<3>(), 0.03));
  CHECK(differences.col(3).isApprox(gradient.col(3), 0.03));
}

TEST_CASE("registration recovers 5 mm and 3 degrees") {
  for (const Affine& truth : {rigid({3, -4, 0}, 3), rigid({0, 0, 5}, -3), rigid({-1, 0, 1}, 0)}) {
    const Registration found = register_rigidly(t2w(), diffusion(truth), Point::Zero());
    CHECK(found.refusal == "");
    for (const Point& point : {Point(25, 20, 15), Point(-25, 20, -15), Point(0, -25, 0)}) {
      CHECK((found.motion * point - truth * point).norm() < 0.25);
    }
    CHECK(std::abs(found.millimetres - truth.translation().norm()) < 0.25);
  }
}

TEST_CASE("a registration that cannot be believed is not applied") {
  Image elsewhere = diffusion(Affine::Identity());
  elsewhere.grid.origin[2] += 200;
  for (const Image& moving : {diffusion(Affine::Identity(), 0), diffusion(rigid({18, 0, 0}, 0)),
                              diffusion(rigid({0, 0, 0}, 14)), elsewhere}) {
    const Registration found = register_rigidly(t2w(), moving, Point::Zero());
    CHECK(found.refusal != "");
    CHECK(found.motion.isApprox(Affine::Identity()));
  }
}

TEST_CASE("the largest component is kept, and rows do not wrap") {
  const Image image{{.extent = {2, 2, 3}}, {0, 0, 1, 1, 1, 0, 0, 0, 1, 0, 1, 0.2}};
  const std::vector<float> largest{0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 1, 0};
  CHECK(largest_component(image, 0.5).voxels == largest);
}

TEST_CASE("the segmenter's second pass is centred on what the first found") {
  const Point place(14, -9, 3);
  const double radius = 20;
  const auto ball = [&] {
    return StudyImages{.t2w = paint({30, 80, 80}, {1.5, 1.5, 2}, [&](const Point& p) {
                         return (p - place).norm() < radius || (p + 3 * place).norm() < 4 ? 1 : 0;
                       })};
  };
  std::vector<Point> centres;
  Segmenter segmenter{{.channels = {"t2w"}, .extent = {30, 60, 60}, .spacing = {2, 2, 2}}};
  segmenter.segment = [&](const CaseRecord& record) {
    centres.push_back(centre_of(record.info.provenance->grid));
    return Segmenter::Result{record.images.at("t2w")};
  };

  const FoundGland found = find_gland(ball(), segmenter);
  REQUIRE(centres.size() == 2);
  CHECK(centres.front().norm() < 1e-9);
  CHECK((centres.back() - place).norm() < 0.3);
  CHECK(measure_foreground(found.mask, found.mask.grid).millilitres ==
        doctest::Approx(33.5).epsilon(0.05));
  CHECK(found.doubts.empty());

  segmenter.knows_scale = false;
  CHECK(find_gland(ball(), segmenter).doubts.at(0).find("stated no spacing") != std::string::npos);
  segmenter.segment = [](const CaseRecord& record) {
    return Segmenter::Result{std::vector<float>(record.extent.voxels())};
  };
  CHECK_THROWS_WITH_AS(find_gland(ball(), segmenter), doctest::Contains("no gland"), Error);
}

TEST_CASE("ids become file names that are safe and differ") {
  FileNames names;
  CHECK(names.next("Case-1.a_b") == "Case-1.a_b");
  CHECK(names.next("CASE-1.A_B") == "CASE-1.A_B~2");
  CHECK(names.next("CASE-1.A_B~2") == "CASE-1.A_B~2~2");
  CHECK(names.next("../x") == "%2E.%2Fx");
  const std::string long_name = names.next(std::string(1000, 'a'));
  CHECK(long_name.size() < 200);
  CHECK(names.next(std::string(1000, 'a')) == long_name + "~2");
}

}  // namespace
}  // namespace vqood
