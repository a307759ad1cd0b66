#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/cpu/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/instruction_set.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace vqood::kernels::cpu::HWY_NAMESPACE {
namespace {

std::int64_t target() {
  return HWY_TARGET;
}

}  // namespace
}  // namespace vqood::kernels::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace vqood::kernels::cpu {

HWY_EXPORT(target);

void choose_instruction_set() {
  const auto avx512 = static_cast<unsigned>(dnnl::cpu_isa::avx512_core);
  if ((static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & avx512) == avx512) return;
  // A lower bit is a better target.
  hwy::DisableTargets(HWY_AVX2 - 1);
}

std::string_view instruction_set() {
  const std::int64_t chosen = HWY_DYNAMIC_DISPATCH(target)();
  return chosen < HWY_AVX2 ? "AVX-512" : hwy::TargetName(chosen);
}

}  // namespace vqood::kernels::cpu
#endif
