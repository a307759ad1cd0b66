#pragma once

#include <vector>

#include "data/phantom_tissue.hpp"
#include "support/random.hpp"

namespace vqood::phantom {

/// Millimetres from the gland's centre, towards the patient's left, back and head.
struct Point {
  float x = 0;
  float y = 0;
  float z = 0;
};

struct Ellipsoid {
  Point centre;
  Point radii;

  /// About how many millimetres a point lies under the surface; negative outside.
  [[nodiscard]] float depth(const Point& point) const;
};

/// Smooth random values from -1 to 1.
class Texture {
 public:
  explicit Texture(Random& random);
  /// `grain` is the size of its features, in millimetres.
  [[nodiscard]] float at(const Point& point, float grain) const;

 private:
  std::vector<float> lattice_;
};

struct Voxel {
  PerTissue shares{};
  bool in_gland = false;
  bool in_lesion = false;
};

struct AnatomyOptions {
  bool has_cancer = false;
  bool has_coil = false;  ///< A balloon fills the rectum and presses on the gland.
  float reach = 0;        ///< Lesions lie within this many millimetres of the middle slice.
  float pixel = 0;        ///< Millimetres: tissues mix over this width at their borders.
};

/// The pelvis of one random patient.
class Anatomy {
 public:
  Anatomy(const AnatomyOptions& options, Random& random);

  [[nodiscard]] Voxel at(const Point& point) const;
  [[nodiscard]] const Ellipsoid& rectum() const { return rectum_; }

 private:
  /// A nodule, a patch of inflammation or a lesion.
  struct Spot {
    Ellipsoid shape;
    Tissue tissue;
    float share;  ///< Of the tissue at its core: what makes it conspicuous.
  };

  void place_organs(Random& random);
  void place_spots(Random& random);
  [[nodiscard]] Ellipsoid draw_spot(float radius, bool peripheral, Random& random) const;

  [[nodiscard]] float cover(float depth) const;
  void paint_pelvis(const Point& point, float grain, PerTissue& shares) const;
  void paint_gland(const Point& point, float grain, Voxel& voxel) const;
  [[nodiscard]] float gland_depth(const Point& point) const;

  AnatomyOptions options_;
  Texture texture_;
  Ellipsoid body_;
  Ellipsoid gland_;
  Ellipsoid transition_zone_;
  Ellipsoid bladder_;
  Ellipsoid rectum_;
  // These are of the left side, and mirrored for the right.
  Ellipsoid seminal_vesicle_;
  std::vector<Ellipsoid> muscles_;
  std::vector<Ellipsoid> bones_;
  float peripheral_glandular_share_ = 0;
  float transition_glandular_share_ = 0;
  float rectal_gas_ = 0;
  std::vector<Spot> spots_;
};

}  // namespace vqood::phantom
