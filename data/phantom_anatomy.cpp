#include "data/phantom_anatomy.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace vqood::phantom {

namespace {

constexpr unsigned lattice_side = 24;
constexpr float endless = 1e4F;  ///< The radius along which an ellipsoid is a cylinder.

/// Replaces a share of what a voxel holds.
void paint(PerTissue& shares, Tissue tissue, float share) {
  if (share <= 0) return;
  share = std::min(share, 1.0F);
  for (float& other : shares) other *= 1 - share;
  shares[static_cast<std::size_t>(tissue)] += share;
}

float blend(float from, float to, float weight) {
  return from + weight * (to - from);
}

}  // namespace

float Ellipsoid::depth(const Point& point) const {
  const float x = (point.x - centre.x) / radii.x;
  const float y = (point.y - centre.y) / radii.y;
  const float z = (point.z - centre.z) / radii.z;
  return (1 - std::sqrt(x * x + y * y + z * z)) * std::min(radii.x, radii.y);
}

Texture::Texture(Random& random) : lattice_(lattice_side * lattice_side * lattice_side) {
  for (float& value : lattice_) value = random.uniform(-1, 1);
}

float Texture::at(const Point& point, float grain) const {
  struct Cell {
    unsigned low, high;
    float weight;
  };
  const auto cell = [&](float millimetres) {
    const float position = millimetres / grain + 4096.5F;  // Positive, so that the cast floors.
    const auto low = static_cast<unsigned>(position);
    const float past = position - static_cast<float>(low);
    return Cell{low % lattice_side, (low + 1) % lattice_side, past * past * (3 - 2 * past)};
  };
  // The lattice is turned, or its rows would show in the images.
  const Cell x = cell(0.8F * point.x + 0.6F * point.y);
  const Cell y = cell(0.8F * point.y - 0.6F * point.x);
  const Cell z = cell(point.z + 0.3F * point.x);
  const auto along_x = [&](unsigned k, unsigned j) {
    const float* const row = &lattice_[(k * lattice_side + j) * lattice_side];
    return blend(row[x.low], row[x.high], x.weight);
  };
  const auto along_y = [&](unsigned k) {
    return blend(along_x(k, y.low), along_x(k, y.high), y.weight);
  };
  return blend(along_y(z.low), along_y(z.high), z.weight);
}

Anatomy::Anatomy(const AnatomyOptions& options, Random& random)
    : options_(options),
      texture_(random),
      peripheral_glandular_share_(random.uniform(0.5F, 0.85F)),
      transition_glandular_share_(random.uniform(0.2F, 0.36F)),
      rectal_gas_(random.uniform(-0.6F, 1)) {
  place_organs(random);
  place_spots(random);
}

void Anatomy::place_organs(Random& random) {
  const auto about = [&](float value) { return value * random.uniform(0.92F, 1.08F); };
  // Glands grow by their transition zone, from about 25 to 90 ml.
  const float growth = random.uniform();
  const float scale = blend(0.9F, 1.35F, growth);
  const Point r{about(23 * scale), about(18 * scale), about(20 * scale)};
  const float zone = blend(0.6F, 0.78F, growth);
  gland_ = {{}, r};
  transition_zone_ = {{0, -0.2F * r.y, 0.12F * r.z}, {zone * r.x, zone * r.y, 0.9F * r.z}};

  body_ = {{0, 20, 0}, {170, about(88), endless}};
  const float filling = random.uniform(22, 34);
  bladder_ = {{0, about(-22), 0.55F * r.z + filling}, {about(filling + 4), filling, filling}};
  const float rectum = options_.has_coil ? about(20) : random.uniform(11, 16);
  const float gap = options_.has_coil ? -4 : 1.5F;
  rectum_ = {{random.uniform(-2, 2), r.y + gap + rectum, 0}, {about(rectum), rectum, endless}};
  seminal_vesicle_ = {{about(14), 0.65F * r.y, r.z + 8}, {about(14), about(6), about(11)}};

  const float side = std::max(about(46), r.x + 17);
  muscles_ = {{{side, about(4), -5}, {about(10), about(42), 70}},             // obturator internus
              {{r.x + 1, about(16), -24}, {about(4.5F), about(32), 30}},      // levator ani
              {{about(42), about(-56), -25}, {about(24), about(13), 45}},     // adductors
              {{about(50), about(66), 0}, {about(32), about(13), endless}}};  // gluteus
  bones_ = {{{about(15), -r.y - about(25), -10}, {about(14), about(9), 20}},  // pubis
            {{side + 17, about(24), -22}, {about(10), about(17), 34}},        // ischium
            {{side + 27, about(-16), 22}, {about(22), about(24), 25}}};       // hip
}

Ellipsoid Anatomy::draw_spot(float radius, bool peripheral, Random& random) const {
  const Ellipsoid& zone = peripheral ? gland_ : transition_zone_;
  // The angle is measured from the back, where the peripheral zone is thickest.
  const float angle = random.uniform(-1, 1) * (peripheral ? 1.5F : std::numbers::pi_v<float>);
  const float out = peripheral ? random.uniform(0.62F, 0.76F) : random.uniform(0.25F, 0.75F);
  const float reach = std::min(0.45F * zone.radii.z, options_.reach);
  const auto stretched = [&] { return radius * random.uniform(0.8F, 1.25F); };
  return {{zone.centre.x + out * zone.radii.x * std::sin(angle),
           zone.centre.y + out * zone.radii.y * std::cos(angle), reach * random.uniform(-1, 1)},
          {stretched(), stretched(), std::max(stretched(), 5.0F)}};
}

void Anatomy::place_spots(Random& random) {
  const auto add = [&](Tissue tissue, float least_radius, float most_radius, bool peripheral) {
    const float radius = random.uniform(least_radius, most_radius);
    spots_.push_back({draw_spot(radius, peripheral, random), tissue, random.uniform(0.72F, 1)});
  };
  for (std::size_t nodules = 2 + random.below(6); nodules > 0; --nodules) {
    add(random.chance(0.5F) ? Tissue::glandular : Tissue::stroma, 2, 5.5F, false);
  }
  for (std::size_t patches = random.below(3); patches > 0; --patches) {
    add(Tissue::inflamed, 3, 7.5F, random.chance(0.5F));
  }
  if (!options_.has_cancer) return;
  for (int lesions = random.chance(0.25F) ? 2 : 1; lesions > 0; --lesions) {
    add(Tissue::tumour, 4.5F, 9.5F, random.chance(0.7F));
  }
}

float Anatomy::cover(float depth) const {
  return std::clamp(0.5F + depth / std::max(options_.pixel, 1.0F), 0.0F, 1.0F);
}

void Anatomy::paint_pelvis(const Point& point, float grain, PerTissue& shares) const {
  const Point left{std::abs(point.x), point.y, point.z};
  paint(shares, Tissue::fat, 1);
  // Strands and vessels run through fat where the texture crosses zero.
  const float strand = 1 - 9 * std::abs(texture_.at({point.y, point.x, point.z}, 8));
  paint(shares, Tissue::wall, std::max(0.5F * strand, 0.0F) + 0.12F * (1 + grain));
  for (const Ellipsoid& muscle : muscles_) {
    paint(shares, Tissue::muscle, cover(muscle.depth(left)) * (0.96F + 0.05F * grain));
  }
  for (const Ellipsoid& bone : bones_) {
    const float depth = bone.depth(left);
    paint(shares, Tissue::cortex, cover(depth));
    paint(shares, Tissue::marrow, cover(depth - 1.8F) * (0.85F + 0.12F * grain));
  }
  const float vesicle = seminal_vesicle_.depth(left);
  paint(shares, Tissue::wall, cover(vesicle));
  paint(shares, Tissue::glandular, cover(vesicle - 1) * (0.7F + 0.6F * grain));
  const float bladder = bladder_.depth(point);
  paint(shares, Tissue::wall, cover(bladder));
  paint(shares, Tissue::urine, cover(bladder - 4));
  paint(shares, Tissue::air, cover(-body_.depth(point)));
}

/// The gland is wider at its back and base, and gives way to the rectum.
float Anatomy::gland_depth(const Point& point) const {
  const float flare = 0.16F * point.y / gland_.radii.y + 0.14F * point.z / gland_.radii.z;
  const float widening = 1 + std::clamp(flare, -0.3F, 0.3F);
  return std::min(gland_.depth({point.x / widening, point.y, point.z}), -rectum_.depth(point));
}

void Anatomy::paint_gland(const Point& point, float grain, Voxel& voxel) const {
  const float depth = gland_depth(point);
  const float inside = cover(depth);
  if (inside == 0) return;
  const float patch = texture_.at({point.z, point.x, point.y}, 5.5F);
  const float zone = transition_zone_.depth(point);
  const float capsules = std::min(std::abs(zone), std::abs(depth));
  const float glandular =
      blend(peripheral_glandular_share_ + 0.27F * patch + 0.14F * grain,
            transition_glandular_share_ + 0.27F * patch + 0.22F * grain, cover(zone));
  paint(voxel.shares, Tissue::stroma, inside);
  paint(voxel.shares, Tissue::glandular, inside * glandular * cover(capsules - 0.3F));
  const float urethra = 1.8F - std::hypot(point.x, point.y + 0.15F * point.z);
  paint(voxel.shares, Tissue::glandular, inside * cover(urethra));

  voxel.in_gland = depth > 0;
  for (const Spot& spot : spots_) {
    const float spot_depth = spot.shape.depth(point) + 2 * patch;
    // Spots fade out over twice the width of other borders.
    paint(voxel.shares, spot.tissue, inside * cover(spot_depth / 2) * (spot.share + 0.2F * grain));
    voxel.in_lesion |= spot.tissue == Tissue::tumour && spot_depth > 0 && voxel.in_gland;
  }
}

Voxel Anatomy::at(const Point& point) const {
  // A smooth warp takes the regularity and the symmetry out of every outline.
  const Point warped{point.x + 2.5F * texture_.at(point, 19),
                     point.y + 2.5F * texture_.at({point.x + 150, point.y, point.z}, 19), point.z};
  const float grain = texture_.at(point, 2.3F);
  Voxel voxel;
  paint_pelvis(warped, grain, voxel.shares);
  paint_gland(warped, grain, voxel);
  const float rectum = rectum_.depth(warped);
  paint(voxel.shares, Tissue::wall, cover(rectum));
  const float gas = options_.has_coil ? 1 : rectal_gas_ + 0.5F * grain;
  paint(voxel.shares, Tissue::air, cover(rectum - 3) * gas);
  return voxel;
}

}  // namespace vqood::phantom
