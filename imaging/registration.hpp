#pragma once

#include <string>

#include "imaging/grids.hpp"
#include "imaging/studies/image.hpp"

namespace vqood {

struct Registration {
  /// Takes a point of the fixed image to the same point of the body in the moving one.
  Affine motion = Affine::Identity();
  double millimetres = 0;  ///< How far it moves the centre.
  double degrees = 0;
  std::string refusal;  ///< Why what was found is not applied. The motion is then the identity.
};

/// Finds the rigid motion with the most mutual information within 5 cm or so of `centre`. The
/// result does not depend on the number of threads.
Registration register_rigidly(const Image& fixed, const Image& moving, const Point& centre);

}  // namespace vqood
