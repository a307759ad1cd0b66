#pragma once

// The first half of NearestCodes: which two codes are nearest. With m the codebook's mean and
// c = e - m, a code's score is |z - e|^2 - |z - m|^2 = |c|^2 - 2 (z - m).c. Real latents lie close
// together far from the origin, where |e|^2 - 2 z.e would cancel away what tells the codes apart.

#include <cstdint>
#include <limits>

#include "kernels/cuda/queue.cuh"

namespace vqood::kernels::cuda {

/// Stands for a code where there is none: a NaN has no nearest, and a lone code no second.
inline constexpr int no_code = -1;

/// Both write each latent's two best codes, or no_code, to the call's indices.
void rank_plainly(const NearestCodes& call, const float* mean, Queue& queue);
/// Queues nothing and gives false unless the call and the context suit a tensor-core kernel.
bool rank_on_tensor_cores(const NearestCodes& call, const float* mean, Queue& queue);

struct Candidate {
  float score = std::numeric_limits<float>::infinity();
  int code = no_code;

  [[nodiscard]] __device__ bool beats(const Candidate& other) const {
    return score < other.score || (score == other.score && code < other.code);
  }
};

/// The two best codes that a thread has seen for one latent.
class BestTwo {
 public:
  /// Codes must come in rising order, so that the lowest keeps its place on a tie.
  __device__ void offer(float score, int code) {
    insert({score, code}, score < first_.score, score < second_.score);
  }

  /// Pools what a run of `Lanes` neighbouring lanes has seen; its first lane stores the codes if
  /// the latent exists. The whole warp calls it.
  template <int Lanes>
  __device__ void store(const View& indices, std::int64_t latent) {
#pragma unroll
    for (int mask = 1; mask < Lanes; mask *= 2) {
      const Candidate first{shuffle_xor(first_.score, mask), shuffle_xor(first_.code, mask)};
      const Candidate second{shuffle_xor(second_.score, mask), shuffle_xor(second_.code, mask)};
      insert(first, first.beats(first_), first.beats(second_));
      insert(second, false, second.beats(second_));
    }
    if (lane_index() % Lanes != 0 || latent >= indices.shape.pixels()) return;
    indices.as<std::int32_t>()[2 * latent] = first_.code;
    indices.as<std::int32_t>()[2 * latent + 1] = second_.code;
  }

 private:
  __device__ void insert(Candidate candidate, bool beats_first, bool beats_second) {
    if (beats_second) second_ = candidate;
    if (beats_first) {
      second_ = first_;
      first_ = candidate;
    }
  }

  Candidate first_;
  Candidate second_;
};

}  // namespace vqood::kernels::cuda
