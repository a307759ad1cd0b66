#include "kernels/cpu/kernels.hpp"
#include "kernels/cpu/parallel.hpp"
#include "kernels/scalar_math.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void pointwise_range(const Pointwise& call, std::int64_t begin, std::int64_t end) {
  const T* x = call.x.as<T>();
  const T* gate = call.gate.as<T>();
  T* y = call.y.as<T>();
  const Vec scale = splat(call.scale);
  const VectorEpilogue<T> epilogue(call.epilogue);
  for_each_vector(begin, end, [&](std::int64_t i, auto memory) {
    Vec value = epilogue(hn::Mul(scale, memory.load(x + i)), i, memory);
    if (gate) value = hn::IfThenElseZero(hn::Gt(memory.load(gate + i), splat(0)), value);
    memory.store(value, y + i);
  });
}

void pointwise(const Pointwise& call) {
  parallel_for(call.y.shape.size(), 2, [&](std::int64_t begin, std::int64_t end) {
    with_real_type(call.y.dtype, [&]<class T>(T) { pointwise_range<T>(call, begin, end); });
  });
}

template <class From, class To>
void convert(const Cast& call) {
  parallel_for(call.y.shape.size(), 2, [&](std::int64_t begin, std::int64_t end) {
    const From* x = call.x.as<From>();
    To* y = call.y.as<To>();
    for_each_vector(begin, end,
                    [&](std::int64_t i, auto memory) { memory.store(memory.load(x + i), y + i); });
  });
}

void cast(const Cast& call) {
  call.y.dtype == DType::bf16 ? convert<float, BFloat16>(call) : convert<BFloat16, float>(call);
}

void adam(const Adam& call) {
  parallel_for(call.parameters.shape.size(), 4, [&](std::int64_t begin, std::int64_t end) {
    const float step = call.schedule.as<float>()[0];
    const float correction = call.schedule.as<float>()[1];
    const float weight_decay = call.weight_decay;
    const float* gradients = call.gradients.as<float>();
    auto* parameters = call.parameters.as<float>();
    auto* first = call.first_moments.as<float>();
    auto* second = call.second_moments.as<float>();
#pragma omp simd
    for (std::int64_t i = begin; i < end; ++i) {
      adam_update(step, correction, weight_decay, gradients[i], parameters[i], first[i], second[i]);
    }
  });
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vqood::kernels::cpu {

VQOOD_DISPATCH(Pointwise, pointwise)
VQOOD_DISPATCH(Cast, cast)
VQOOD_DISPATCH(Adam, adam)

}  // namespace vqood::kernels::cpu
#endif
