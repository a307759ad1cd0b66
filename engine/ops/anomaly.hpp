#pragma once

// From features to anomaly scores. All results are f32.

#include "engine/graph.hpp"

namespace vqood {

/// [n,h,w,1]: x squared, and added up over its channels.
Tensor squared_length(Tensor x);
/// [n,h,w,k]: from each pixel of x to each of the points [k,1,1,x's channels].
Tensor squared_distances(Tensor x, Tensor points);

/// Both are [n,h,w,1].
struct AnomalyMap {
  Tensor anomaly;      ///< sqrt(d + 1) - 1, with d the least of a pixel's squares.
  Tensor probability;  ///< 1 - exp(-anomaly), which takes no gradient.
};

AnomalyMap pseudo_huber(Tensor squares);

/// Each slice's mean of a one-channel f32 map, over the pixels where the optional mask is not 0. It
/// is 0 where there are none.
Tensor masked_mean(Tensor map, Tensor mask = {});

/// FCDD's loss for each score s: s where `outlier` is 0, and -log(1 - exp(-s)) elsewhere.
Tensor outlier_loss(Tensor scores, Tensor outlier);

}  // namespace vqood
