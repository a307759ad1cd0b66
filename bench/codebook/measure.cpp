#include "bench/codebook/measure.hpp"

#include <algorithm>
#include <chrono>

namespace vqood::bench {
namespace {

Timing time_repeatedly(Rig& rig, const std::string& label, const Timed& search) {
  constexpr std::size_t least_runs = 3;
  constexpr std::size_t most_runs = 201;
  constexpr std::chrono::milliseconds budget(500);
  rig.time("warm-up", search);
  const auto deadline = std::chrono::steady_clock::now() + budget;
  std::vector<double> seconds;
  while (seconds.size() < least_runs ||
         (seconds.size() < most_runs && std::chrono::steady_clock::now() < deadline)) {
    seconds.push_back(rig.time(label, search));
  }
  std::ranges::sort(seconds);
  return {seconds[seconds.size() / 2], static_cast<int>(seconds.size())};
}

/// Centres the codes as the fused search does, so that both are as accurate: with c = m - e, the
/// score is c . (c / 2 - m) + z . c.
void centre_codes(const Problem& problem, Tensors& tensors, const Unfused& search) {
  const int dim = problem.size.dim;
  std::vector<float> codes = problem.codebook;
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = problem.mean_code[i % dim] - codes[i];
  tensors.upload(search.codes, codes);

  const std::vector<float> rounded = tensors.download(search.codes);
  std::vector<double> offsets(problem.size.codes);
  for (std::size_t i = 0; i < rounded.size(); ++i) {
    offsets[i / dim] += rounded[i] * (0.5 * rounded[i] - problem.mean_code[i % dim]);
  }
  tensors.upload(search.offsets, std::vector<float>(offsets.begin(), offsets.end()));
}

/// The baseline has the easier job: its codes are centred beforehand, and it gives no distances.
Timing time_unfused(Device& device, Rig& rig, const Problem& problem, const Oracle& oracle) {
  const Size& size = problem.size;
  // A matrix of more than 512 MiB is written in bands. Whole multiples of 256 rows stay aligned.
  const int band = std::min(size.vectors, (1 << 19) / size.codes * 256);
  Tensors tensors(device);
  const Unfused whole{problem.call.z, tensors.allocate(problem.call.z.dtype, size.codes, size.dim),
                      tensors.allocate(DType::f32, 1, size.codes),
                      tensors.allocate(DType::f32, band, size.codes),
                      tensors.allocate(DType::i32, size.vectors, 2)};
  centre_codes(problem, tensors, whole);

  std::vector<Timed> bands;
  for (int first = 0; first < size.vectors; first += band) {
    const View z = rows_of(whole.z, first, band);
    bands.push_back(rig.prepare({z, whole.codes, whole.offsets, rows_of(whole.scores, 0, z.shape.n),
                                 rows_of(whole.indices, first, band)}));
  }
  Timing timing = time_repeatedly(rig, "unfused " + size.text(), [&] {
    double seconds = 0;
    for (const Timed& search : bands) seconds += search();
    return seconds;
  });
  timing.verdict = oracle.judge(whole.indices, {});
  return timing;
}

Timing time_fused(Device& device, Rig& rig, const Problem& problem, const Oracle& oracle) {
  const kernels::Call call = problem.call;
  const std::unique_ptr<Executable> search = device.prepare({&call, 1});
  Timing timing = time_repeatedly(rig, "fused " + problem.size.text(),
                                  [&] { return search->profile().front(); });
  timing.verdict = oracle.judge(problem.call.indices, problem.call.distances);
  return timing;
}

}  // namespace

Measurement measure(const Compute& compute, Rig& rig, const Size& size) {
  const Problem problem(compute, size);
  const Oracle oracle(problem);
  return {size, time_fused(*compute.device, rig, problem, oracle),
          time_unfused(*compute.device, rig, problem, oracle)};
}

}  // namespace vqood::bench
