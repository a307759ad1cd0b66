#pragma once

// All that the kernels ask of a GPU beyond C++ and the built-in thread and block indices. The tests
// put an emulator in this header's place, so no other file here may use PTX or the CUDA runtime.

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "support/error.hpp"

namespace vqood::kernels::cuda {

/// Queues a kernel. `shared_bytes` is all the shared memory that it has.
template <class... Parameters, class... Arguments>
void launch_kernel(void (*kernel)(Parameters...), std::int64_t blocks, std::int64_t block_rows,
                   int threads, std::size_t shared_bytes, CUstream_st* stream,
                   const Arguments&... arguments) {
  const cudaLaunchConfig_t config{dim3(blocks, block_rows), dim3(threads), shared_bytes, stream};
  const cudaError_t status = cudaLaunchKernelEx(&config, kernel, arguments...);
  require(status == cudaSuccess, "A CUDA kernel could not be launched: {}.",
          cudaGetErrorString(status));
}

/// Lets a kernel have more than 48 KiB of shared memory.
template <class... Parameters>
void allow_shared_bytes(void (*kernel)(Parameters...), std::size_t bytes) {
  const cudaError_t status = cudaFuncSetAttribute(
      kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes));
  require(status == cudaSuccess, "A CUDA kernel could not get {} bytes of shared memory: {}.",
          bytes, cudaGetErrorString(status));
}

/// The block's shared memory, aligned to 1024 bytes.
__device__ inline std::byte* shared_memory() {
  extern __shared__ __align__(1024) std::byte block_memory[];
  return block_memory;
}

__device__ inline std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ inline void sync_block() {
  __syncthreads();
}

// A whole warp calls each of these together.

template <class T>
__device__ T shuffle_xor(T value, int lane_mask) {
  return __shfl_xor_sync(~0U, value, lane_mask);
}

__device__ inline std::uint32_t ballot(bool vote) {
  return __ballot_sync(~0U, vote);
}

/// Rounds two floats to bf16, into the low and the high half of a word.
__device__ inline std::uint32_t round_to_bf16_pair(float low, float high) {
  std::uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

__device__ inline float float_from_bits(std::uint32_t bits) {
  return __uint_as_float(bits);
}

/// A value of 2 to 32 bytes, as the widest words that one instruction moves.
template <class T>
union Words {
  using Narrow = std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>;
  using Wide = std::conditional_t<sizeof(T) == 8, uint2, uint4>;
  using Word = std::conditional_t<sizeof(T) <= 4, Narrow, Wide>;
  static constexpr int count = sizeof(T) / sizeof(Word);

  T value;
  Word words[count];
};

/// Reads global memory that is needed only once, so that the caches give it up first.
template <class T>
__device__ T read_once(const T* from) {
  Words<T> read;
  const auto* words = reinterpret_cast<const typename Words<T>::Word*>(from);
  for (int i = 0; i < Words<T>::count; ++i) read.words[i] = __ldcs(words + i);
  return read.value;
}

/// Writes global memory. The compiler splits some plain assignments into narrow stores.
template <class T>
__device__ void write_whole(T* to, const T& value) {
  const Words<T> written{value};
  auto* words = reinterpret_cast<typename Words<T>::Word*>(to);
  for (int i = 0; i < Words<T>::count; ++i) __stwb(words + i, written.words[i]);
}

// Asynchronous copies from global to shared memory.

/// Starts to copy 16 bytes or, unless `inside`, to write 16 zeros without reading.
__device__ inline void copy_async(std::uint32_t to, const void* from, bool inside) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to),
               "l"(__cvta_generic_to_global(from)), "r"(inside ? 16 : 0)
               : "memory");
}

__device__ inline void commit_copies() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits for all but this thread's latest `Pending` commits.
template <int Pending>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// A warp's tensor-core product.

/// Four 8x8 matrices of bf16. Lane 8 m + r gives the address of matrix m's row r.
__device__ inline std::array<std::uint32_t, 4> load_matrices(std::uint32_t row) {
  std::array<std::uint32_t, 4> m;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
               : "r"(row)
               : "memory");
  return m;
}

/// d (16x8) += a (16x16) b (16x8).
__device__ inline void warp_mma(std::array<float, 4>& d, const std::array<std::uint32_t, 4>& a,
                                std::uint32_t b0, std::uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// The asynchronous tensor-core product of a group of four warps. Only sm_90a has it.

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define VQOOD_SM90_ASM(...) asm volatile(__VA_ARGS__)
#else
#define VQOOD_SM90_ASM(...) __trap()
#endif

/// A thread's share of a 64x256 result.
using GroupSums = std::array<std::array<float, 4>, 32>;

#define VQOOD_SUMS_4(i) "+f"(d[i][0]), "+f"(d[i][1]), "+f"(d[i][2]), "+f"(d[i][3])
#define VQOOD_SUMS_16(i) \
  VQOOD_SUMS_4(i), VQOOD_SUMS_4(i + 1), VQOOD_SUMS_4(i + 2), VQOOD_SUMS_4(i + 3)
#define VQOOD_SUMS_128                                                                        \
  VQOOD_SUMS_16(0), VQOOD_SUMS_16(4), VQOOD_SUMS_16(8), VQOOD_SUMS_16(12), VQOOD_SUMS_16(16), \
      VQOOD_SUMS_16(20), VQOOD_SUMS_16(24), VQOOD_SUMS_16(28)

/// Makes what this thread has put in shared memory visible to group_mma.
__device__ inline void publish_to_group_mma() {
  VQOOD_SM90_ASM("fence.proxy.async.shared::cta;" :: : "memory");
}

/// Comes between any other access to `d` and group_mma.
__device__ inline void begin_group_mma([[maybe_unused]] GroupSums& d) {
  VQOOD_SM90_ASM("wgmma.fence.sync.aligned;" : VQOOD_SUMS_128::"memory");
}

/// Starts d (64x256) += a (64x16) b (256x16) transposed; a and b describe shared memory.
__device__ inline void group_mma([[maybe_unused]] GroupSums& d, [[maybe_unused]] std::uint64_t a,
                                 [[maybe_unused]] std::uint64_t b) {
  VQOOD_SM90_ASM(
      "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {"
      "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
      "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,"
      "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,"
      "%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,"
      "%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,"
      "%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111,"
      "%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
      "}, %128, %129, 1, 1, 1, 0, 0;" : VQOOD_SUMS_128 : "l"(a),
      "l"(b) : "memory");
}

__device__ inline void commit_group_mma() {
  VQOOD_SM90_ASM("wgmma.commit_group.sync.aligned;" :: : "memory");
}

/// Waits for all but the latest `Pending` commits. Naming `d` keeps the compiler from moving a read
/// of it above the wait.
template <int Pending>
__device__ void wait_for_group_mma([[maybe_unused]] GroupSums& d) {
  VQOOD_SM90_ASM("wgmma.wait_group.sync.aligned %128;" : VQOOD_SUMS_128 : "n"(Pending) : "memory");
}

#undef VQOOD_SUMS_128
#undef VQOOD_SUMS_16
#undef VQOOD_SUMS_4
#undef VQOOD_SM90_ASM

}  // namespace vqood::kernels::cuda
