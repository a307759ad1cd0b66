#include <cublas_v2.h>

#include <nvtx3/nvtx3.hpp>

#include "bench/codebook/cuda_loops.hpp"
#include "bench/codebook/problem.hpp"
#include "bench/codebook/rig.hpp"
#include "engine/cuda/stream.hpp"
#include "support/error.hpp"

namespace vqood::bench {
namespace {

void check(cublasStatus_t status, std::string_view action) {
  require(status == CUBLAS_STATUS_SUCCESS, "cuBLAS could not {}: {}.", action,
          cublasGetStatusString(status));
}

/// The rig has a stream of its own, so it and the device must wait for each other.
void wait_for_all_streams() {
  gpu::check(cudaDeviceSynchronize(), "finish its work");
}

class CudaRig final : public Rig {
 public:
  CudaRig(Device& device, int index)
      : device_(device),
        stream_(index),
        tensors_(device),
        beyond_caches_(tensors_.allocate(DType::f32, 1 << 18, 1024)) {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "start");
    cublas_.reset(handle);
    check(cublasSetStream(handle, stream_.get()), "take a stream");
  }

  [[nodiscard]] std::string library() const override { return "cuBLAS"; }

  /// A large product of zeros, which draw the least power and so run at the highest clock.
  double measure_flop_per_second(DType precision) override {
    constexpr int side = 8192;
    Tensors tensors(device_);
    const View factor = tensors.allocate(precision, side, side);
    const View result = tensors.allocate(DType::f32, side, side);
    wait_for_all_streams();
    return Size{side, side, side}.flop() /
           least_seconds(20, timed([&] { multiply(factor, factor, result); }));
  }

  double measure_bytes_per_second() override {
    wait_for_all_streams();
    return beyond_caches_.bytes() /
           least_seconds(20, timed([&] { read_on_gpu(beyond_caches_, stream_.get()); }));
  }

  Timed prepare(const Unfused& search) override {
    return timed([this, search] {
      multiply(search.z, search.codes, search.scores);
      pick_on_gpu(search, stream_.get());
    });
  }

  /// With a cold L2. It is flushed by reading, which leaves nothing for the work to write back.
  double time(const std::string& label, const Timed& work) override {
    read_on_gpu(beyond_caches_, stream_.get());
    wait_for_all_streams();
    const nvtx3::scoped_range range(label);
    return work();
  }

 private:
  Timed timed(gpu::Work work) {
    return [this, work = std::move(work)] { return stream_.time({&work, 1}).front(); };
  }

  /// c = a b^T. To cuBLAS, whose matrices are column-major, that is c^T = b a^T. f32 is not TF32.
  void multiply(const View& a, const View& b, const View& c) {
    const cudaDataType type = a.dtype == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F;
    const int dim = a.shape.c;
    const float one = 1;
    const float zero = 0;
    check(cublasGemmEx(cublas_.get(), CUBLAS_OP_T, CUBLAS_OP_N, b.shape.n, a.shape.n, dim, &one,
                       b.data, type, dim, a.data, type, dim, &zero, c.data, CUDA_R_32F, b.shape.n,
                       CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT),
          "multiply");
  }

  Device& device_;
  gpu::Stream stream_;
  gpu::Owned<cublasHandle_t, cublasDestroy> cublas_;
  Tensors tensors_;
  View beyond_caches_;
};

}  // namespace

std::unique_ptr<Rig> open_cuda_rig(Device& device) {
  // Where a device's memory lies tells whether it is a GPU, and which.
  const Buffer probe = device.allocate(1);
  cudaPointerAttributes place{};
  const bool known = cudaPointerGetAttributes(&place, probe.get()) == cudaSuccess;
  if (!known || place.type != cudaMemoryTypeDevice) return nullptr;
  return std::make_unique<CudaRig>(device, place.device);
}

}  // namespace vqood::bench
