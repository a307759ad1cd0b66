#include "bench/codebook/cpu_loops.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/codebook/cpu_loops.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/highway.h>

#include "kernels/cpu/nearest_codes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::bench::HWY_NAMESPACE {
namespace {

using namespace kernels::cpu::HWY_NAMESPACE;

/// Keeps the compiler from dropping the work that led to the sums.
template <std::size_t Count>
HWY_INLINE void use(const std::array<Vec, Count>& sums) {
  Vec total = splat(0);
  HWY_UNROLL(24)
  for (const Vec& sum : sums) total = hn::Add(total, sum);
  [[maybe_unused]] const volatile float kept = hn::ReduceSum(Floats(), total);
}

template <class Operands>
HWY_NOINLINE double multiply() {
  constexpr int steps = 1 << 20;
  // Nor may it know the factor, or that the sums start alike.
  const volatile float unknown = 1;
  const Vec factor = splat(unknown);
  std::array<Vec, tile_size> sums;
  HWY_UNROLL(24)
  for (Vec& sum : sums) sum = splat(unknown);
  for (int step = 0; step < steps; ++step) {
    HWY_UNROLL(24)
    for (Vec& sum : sums) sum = Operands::multiply_add(factor, factor, sum);
  }
  use(sums);
  return 2.0 * steps * tile_size * width * Operands::terms;
}

HWY_NOINLINE void pick_row(const Unfused& search, std::int64_t row) {
  const int codes = search.scores.shape.c;
  const float* scores = search.scores.as<float>() + row * codes;
  BestTwo best = BestTwo::among(codes);
  for_each_vector(0, codes, [&](std::int64_t i, auto memory) HWY_ATTR {
    const Vec score = hn::Add(memory.load(scores + i), memory.load(search.offsets.as<float>() + i));
    best.offer(hn::IfThenElse(hn::FirstN(Floats(), codes - i), score, splat(infinity)),
               hn::Iota(Ints(), i));
  });
  for (int rank = 0; rank < 2; ++rank) {
    const auto least = hn::Eq(best.first_score, hn::MinOfLanes(Floats(), best.first_score));
    const auto code = hn::MinOfLanes(
        Ints(), hn::IfThenElse(hn::RebindMask(Ints(), least), best.first, hn::Set(Ints(), codes)));
    search.indices.as<std::int32_t>()[2 * row + rank] = hn::GetLane(code);
    // In the winner's lane, the second moves up.
    const auto won = hn::Eq(best.first, code);
    best.first = hn::IfThenElse(won, best.second, best.first);
    best.first_score =
        hn::IfThenElse(hn::RebindMask(Floats(), won), best.second_score, best.first_score);
  }
}

}  // namespace

double multiply_on_all_threads(DType precision) {
  double flop = 0;
#pragma omp parallel reduction(+ : flop)
  flop += with_real_type(precision, []<class Real>(Real) { return multiply<OperandsFor<Real>>(); });
  return flop;
}

void read_all(const View& tensor) {
  // A core draws more from several streams than from one.
  constexpr int streams = 4;
  const std::int64_t length = tensor.shape.size() / streams;
#pragma omp parallel
  {
    std::array<Vec, streams> sums;
    sums.fill(splat(0));
#pragma omp for schedule(static)
    for (std::int64_t i = 0; i < length; i += width) {
      for (int s = 0; s < streams; ++s) {
        sums[s] = hn::Add(sums[s], Whole().load(tensor.as<float>() + s * length + i));
      }
    }
    use(sums);
  }
}

void pick_all(const Unfused& search) {
#pragma omp parallel for schedule(static)
  for (std::int64_t row = 0; row < search.scores.shape.n; ++row) pick_row(search, row);
}

}  // namespace vqood::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::bench {

HWY_EXPORT(multiply_on_all_threads);
HWY_EXPORT(read_all);
HWY_EXPORT(pick_all);

double multiply_in_registers(DType precision) {
  return HWY_DYNAMIC_DISPATCH(multiply_on_all_threads)(precision);
}

void read_on_cpu(const View& tensor) {
  HWY_DYNAMIC_DISPATCH(read_all)(tensor);
}

void pick_on_cpu(const Unfused& search) {
  HWY_DYNAMIC_DISPATCH(pick_all)(search);
}

}  // namespace vqood::bench
#endif
