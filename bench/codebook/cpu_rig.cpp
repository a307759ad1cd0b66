#include <chrono>
#include <cstring>
#include <oneapi/dnnl/dnnl.hpp>

#include "bench/codebook/cpu_loops.hpp"
#include "bench/codebook/problem.hpp"
#include "bench/codebook/rig.hpp"

namespace vqood::bench {
namespace {

using Layout = dnnl::memory::format_tag;

Timed timed(std::function<void()> work) {
  return [work = std::move(work)] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
}

dnnl::memory::desc describe(const View& matrix) {
  using Type = dnnl::memory::data_type;
  const Type type = matrix.dtype == DType::bf16 ? Type::bf16 : Type::f32;
  return {{matrix.shape.n, matrix.shape.c}, type, Layout::ab};
}

class CpuRig final : public Rig {
 public:
  explicit CpuRig(Device& device) : device_(device) {}

  [[nodiscard]] std::string library() const override { return "oneDNN"; }

  /// The better of the vector units and of oneDNN, which may also have matrix units to use.
  double measure_flop_per_second(DType precision) override {
    double flop = 0;
    const double seconds =
        least_seconds(20, timed([&] { flop = multiply_in_registers(precision); }));

    const Size size{.vectors = 2048, .dim = 1024, .codes = 1024};
    Tensors tensors(device_);
    const Timed library_product =
        timed(product(tensors.allocate(precision, size.vectors, size.dim),
                      tensors.allocate(precision, size.codes, size.dim),
                      tensors.allocate(DType::f32, size.vectors, size.codes)));
    return std::max(flop / seconds, size.flop() / least_seconds(10, library_product));
  }

  double measure_bytes_per_second() override {
    Tensors tensors(device_);
    const View beyond_caches = tensors.allocate(DType::f32, 1 << 17, 1024);
    // Until they are written, all the pages are the same page of zeros.
    std::memset(beyond_caches.data, 0, beyond_caches.bytes());
    return beyond_caches.bytes() / least_seconds(10, timed([&] { read_on_cpu(beyond_caches); }));
  }

  Timed prepare(const Unfused& search) override {
    return timed([search, multiply = product(search.z, search.codes, search.scores)] {
      multiply();
      pick_on_cpu(search);
    });
  }

  /// With warm caches, as the layer before the search leaves them.
  double time(const std::string& /*label*/, const Timed& work) override { return work(); }

 private:
  /// c = a b^T, with b packed beforehand as oneDNN prefers it.
  std::function<void()> product(const View& a, const View& b, const View& c) {
    dnnl::memory plain(describe(b).permute_axes({1, 0}), engine_, b.data);
    const dnnl::memory::desc any(plain.get_desc().get_dims(), describe(b).get_data_type(),
                                 Layout::any);
    const dnnl::matmul::primitive_desc plan(engine_, describe(a), any, describe(c));
    dnnl::memory packed(plan.weights_desc(), engine_);
    dnnl::reorder(plain, packed).execute(stream_, plain, packed);
    stream_.wait();
    const std::unordered_map<int, dnnl::memory> arguments{
        {DNNL_ARG_SRC, {describe(a), engine_, a.data}},
        {DNNL_ARG_WEIGHTS, packed},
        {DNNL_ARG_DST, {describe(c), engine_, c.data}}};
    return [this, arguments, matmul = dnnl::matmul(plan)] {
      matmul.execute(stream_, arguments);
      stream_.wait();
    };
  }

  Device& device_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
};

}  // namespace

std::unique_ptr<Rig> open_cpu_rig(Device& device) {
  return std::make_unique<CpuRig>(device);
}

}  // namespace vqood::bench
