#include <doctest/doctest.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>

#include "engine/cuda/cuda_device.hpp"
#include "engine/device_failure.hpp"
#include "tests/cudnn/fake_gpu.hpp"
#include "tests/kernels/cases.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::testing {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;
using kernels::cuda::SearchKernel;

/// A sound GPU that has never been used, and the messages about it.
struct FreshGpu {
  FreshGpu() {
    gpu = {};
    ::setenv("XDG_CACHE_HOME", cache.c_str(), 1);
    spdlog::default_logger()->sinks() = {std::make_shared<spdlog::sinks::ostream_sink_mt>(log)};
  }
  ~FreshGpu() {
    spdlog::default_logger()->sinks().clear();
    fs::remove_all(cache);
  }

  [[nodiscard]] doctest::String messages() const { return log.str().c_str(); }

  /// Checks a convolution with a bias, and says whether a fused plan computed it.
  bool convolution_is_fused(Device& device) {
    Trial trial(device, "Conv");
    const Shape shape{1, 4, 4, 8};
    const Operand x = trial.input(DType::f32, shape, Values(shape.size(), 1));
    const Operand weight = trial.input(DType::f32, {8, 1, 1, 8}, Values(64, 2));
    const Operand bias = trial.input(DType::f32, {.c = 8}, Values(8, 3));
    const View y = trial.output(DType::f32, shape);
    const kernels::Call call = kernels::Conv{{{}, x, weight, false, bias, {}, y}};
    device.prepare({&call, 1});
    gpu.fused_runs = 0;
    trial.run(call);
    trial.expect_exactly(y, Values(shape.size(), 8 * 2 + 3));
    return gpu.fused_runs > 0;
  }

  FakeGpu& gpu = fake_gpu();
  fs::path cache = fs::temp_directory_path() / fmt::format("vqood-cache-{}", ::getpid());
  std::ostringstream log;
};

}  // namespace

TEST_CASE_FIXTURE(FreshGpu, "every call is right through the back end, with fused plans") {
  check_all_kernels(*open_cuda_device(0));
  CHECK(messages() == "");
}

TEST_CASE_FIXTURE(FreshGpu, "the fastest plan is taken, and taken again by later runs") {
  const bool fusion_pays = GENERATE(false, true);
  gpu.fused_milliseconds = fusion_pays ? 0.5F : 9;
  CHECK(convolution_is_fused(*open_cuda_device(0)) == fusion_pays);
  gpu.fused_milliseconds = fusion_pays ? 9 : 0.5F;
  CHECK(convolution_is_fused(*open_cuda_device(0)) == fusion_pays);
}

TEST_CASE_FIXTURE(FreshGpu, "a fused plan that is wrong gives way, with a message") {
  gpu.fused_plans_lose_bias = true;
  CHECK_FALSE(convolution_is_fused(*open_cuda_device(0)));
  CHECK(messages() == Contains("A fused plan for the fp32 convolution (x 1x4x4x8"));
}

TEST_CASE_FIXTURE(FreshGpu, "convolutions are right where no fused plan will run") {
  gpu.fused_status = CUDNN_STATUS_EXECUTION_FAILED;
  check_convolutions(*open_cuda_device(0), DType::bf16);
}

TEST_CASE_FIXTURE(FreshGpu, "the plain plan gives way too, if it is wrong or will not run") {
  const auto device = open_cuda_device(0);
  gpu.fused_milliseconds = 9;
  gpu.unfused_plans_are_wrong = GENERATE(false, true);
  if (!gpu.unfused_plans_are_wrong) gpu.unfused_status = CUDNN_STATUS_EXECUTION_FAILED;
  CHECK(convolution_is_fused(*device));
  CHECK((messages() == Contains("An unfused plan for")) == gpu.unfused_plans_are_wrong);
}

TEST_CASE_FIXTURE(FreshGpu, "where every plan is wrong the run stops, for each kind of product") {
  const auto device = open_cuda_device(0);
  const DType real = GENERATE(DType::f32, DType::bf16);
  const Buffer memory = device->allocate(1);  // Preparing a call does not touch its operands.
  const View x{memory.get(), real, {2, 12, 10, 8}};
  const View y{memory.get(), real, {2, 6, 5, 16}};
  const View weight{memory.get(), DType::f32, {16, 4, 4, 8}};
  for (const kernels::Call& call :
       std::vector<kernels::Call>{kernels::Conv{{{2, 1}, x, weight, false, {}, {}, y}},
                                  kernels::ConvTranspose{{{2, 1}, y, weight, false, {}, {}, x}},
                                  kernels::ConvWeightGrad{{2, 1}, x, y, weight}}) {
    gpu.unfused_plans_are_wrong = true;
    CHECK_THROWS_WITH_AS(device->prepare({&call, 1}), Contains("gives the CPU's result"),
                         DeviceFailure);
    gpu.unfused_plans_are_wrong = false;
    CHECK_NOTHROW(device->prepare({&call, 1}));
  }
}

TEST_CASE_FIXTURE(FreshGpu, "a plan that was taken for want of memory is not remembered") {
  gpu.fused_status = CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  CHECK_FALSE(convolution_is_fused(*open_cuda_device(0)));
  gpu.fused_status = CUDNN_STATUS_SUCCESS;
  CHECK(convolution_is_fused(*open_cuda_device(0)));
}

TEST_CASE_FIXTURE(FreshGpu, "a refused launch is the device's failure") {
  const auto device = open_cuda_device(0);
  const Buffer memory = device->allocate(sizeof(float));
  const kernels::Call call = kernels::Pointwise{.x = {memory.get()}, .y = {memory.get()}};
  gpu.launch_status = cudaErrorNoKernelImageForDevice;
  CHECK_THROWS_WITH_AS(device->prepare({&call, 1}), Contains("launch a kernel"), DeviceFailure);
}

TEST_CASE_FIXTURE(FreshGpu, "memory that runs out anywhere in the self-test is no wrong result") {
  SUBCASE("a launch") {
    gpu.launch_status = cudaErrorMemoryAllocation;
  }
  SUBCASE("a graph") {
    gpu.instantiate_status = cudaErrorMemoryAllocation;
  }
  SUBCASE("every plan") {
    gpu.fused_status = gpu.unfused_status = CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED;
  }
  CHECK_THROWS_AS(open_cuda_device(0), OutOfDeviceMemory);
}

TEST_CASE_FIXTURE(FreshGpu, "the self-test takes two multiprocessors, and later work takes all") {
  const auto device = open_cuda_device(0);
  CHECK(gpu.last_search_multiprocessors == 2);
  check_search(*device, DType::f32);
  CHECK(gpu.last_search_multiprocessors == gpu.multiprocessors);
}

TEST_CASE_FIXTURE(FreshGpu, "the search suits the GPU and the build, and gives way step by step") {
  constexpr bool built_for_sm90a = VQOOD_BUILT_FOR_SM90A;
  constexpr auto most_tuned = built_for_sm90a ? SearchKernel::group_mma : SearchKernel::warp_mma;
  SearchKernel expected = most_tuned;
  SUBCASE("sm_90") {}
  SUBCASE("a later GPU") {
    gpu.major = 10;
    expected = SearchKernel::warp_mma;
  }
  SUBCASE("the most tuned is wrong") {
    gpu.wrong_search_from = most_tuned;
    expected = built_for_sm90a ? SearchKernel::warp_mma : SearchKernel::plain;
  }
  SUBCASE("both tuned ones are wrong") {
    gpu.wrong_search_from = SearchKernel::warp_mma;
    expected = SearchKernel::plain;
  }
  open_cuda_device(0);
  CHECK(gpu.last_search == expected);
  CHECK((messages() == Contains("failed the self-test")) == gpu.wrong_search_from.has_value());
}

TEST_CASE_FIXTURE(FreshGpu, "a pass holds for one setup, and a self-test on demand ignores it") {
  open_cuda_device(0);
  const CudaSelfTest sound = cuda_self_test(0);
  CHECK(sound.passed);
  CHECK(doctest::String(sound.report.c_str()) == Contains("Fake, sm_90"));

  gpu.wrong_search_from = SearchKernel::plain;
  CHECK_NOTHROW(open_cuda_device(0));
  const CudaSelfTest faulty = cuda_self_test(0);
  CHECK_FALSE(faulty.passed);
  CHECK(doctest::String(faulty.report.c_str()) == Contains("nearest_codes is off"));

  SUBCASE("another driver") {
    gpu.driver_version += 10;
  }
  SUBCASE("a damaged cache") {
    for (const auto& file : fs::directory_iterator(cache / "vqood"))
      std::ofstream(file.path()) << "{";
  }
  CHECK_THROWS_WITH_AS(open_cuda_device(0), Contains("does not compute what the CPU does"), Error);
}

TEST_CASE_FIXTURE(FreshGpu, "a cache that cannot be written does no harm") {
  std::ofstream(cache) << "a file, where a folder should be";
  CHECK(convolution_is_fused(*open_cuda_device(0)));
}

TEST_CASE_FIXTURE(FreshGpu, "copies keep their order, past the end of the staging memory") {
  const auto device = open_cuda_device(0);
  std::vector<int> numbers(18'000'001);
  const std::size_t bytes = numbers.size() * sizeof(int);
  const Buffer first = device->allocate(bytes);
  const Buffer second = device->allocate(bytes + sizeof(int));
  std::iota(numbers.begin(), numbers.end(), 1);
  device->copy(first.get(), numbers.data(), bytes);
  std::vector<int> back(numbers.size() + 1, -1);
  device->copy(second.get(), first.get(), bytes);
  device->copy(first.get(), back.data(), bytes);
  device->copy(back.data(), second.get(), bytes + sizeof(int));
  numbers.push_back(0);
  CHECK((back == numbers));
}

TEST_CASE_FIXTURE(FreshGpu, "a profile times each call, and runs it once") {
  const auto device = open_cuda_device(0);
  const Buffer first = device->allocate(sizeof(float));
  const Buffer second = device->allocate(sizeof(float));
  const View a{first.get()};
  const View b{second.get()};
  const std::vector<kernels::Call> calls{kernels::Pointwise{.x = a, .scale = 2, .y = b},
                                         kernels::Pointwise{.x = b, .scale = 3, .y = a}};
  float number = 1;
  device->copy(a.data, &number, sizeof number);
  const auto executable = device->prepare(calls);
  CHECK(executable->profile() == std::vector{1e-3, 1e-3});
  executable->run();
  device->copy(&number, a.data, sizeof number);
  CHECK(number == 36);
}

TEST_CASE_FIXTURE(FreshGpu, "running out of memory says how much was needed, and can be survived") {
  const auto device = open_cuda_device(0);
  gpu.memory_bytes = 5000;
  Buffer held = device->allocate(3000);
  try {
    device->allocate(4000);
    FAIL("it did not run out");
  } catch (const OutOfDeviceMemory& error) {
    CHECK(error.needed_bytes() == 7000);
    CHECK(error.available_bytes() == 5000);
  }
  held.reset();
  CHECK_NOTHROW(device->allocate(4000));
}

TEST_CASE_FIXTURE(FreshGpu, "no GPU is no error, but one that cannot be used is") {
  CHECK(cuda_device_count() == 1);
  gpu.major = 7;
  CHECK_THROWS_WITH_AS(open_cuda_device(0), Contains("compute capability 7.0"), Error);
  gpu.count_status = cudaErrorNoDevice;
  CHECK(cuda_device_count() == 0);
  gpu.count_status = cudaErrorInsufficientDriver;
  gpu.driver_version = 0;
  CHECK(cuda_device_count() == 0);
  gpu.driver_version = 11040;
  CHECK_THROWS_WITH_AS(cuda_device_count(), Contains("driver serves CUDA 11.4"), Error);
  gpu.count_status = cudaErrorSystemDriverMismatch;
  CHECK_THROWS_WITH_AS(cuda_device_count(), Contains("driver cannot be used"), Error);
}

}  // namespace vqood::testing
