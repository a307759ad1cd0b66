// Shows that the emulator catches the faults that it is there to catch.

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/threads.cuh"
#include "support/error.hpp"
#include "tests/cuda/emulator/emulated_device.hpp"
#include "tests/kernels/trial.hpp"

namespace vqood::emulator {
namespace {

using namespace kernels;
using namespace kernels::cuda;
using doctest::Contains;

/// What `work` throws, or a sanitizer reports. It runs in a child, since a report ends the process.
doctest::String complaint_of(const std::function<void()>& work) {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    try {
      work();
    } catch (const Error& error) {
      fmt::println(stderr, "{}", error.what());
    }
    _exit(0);
  }
  close(ends[1]);
  std::string complaint;
  for (char letter = 0; read(ends[0], &letter, 1) == 1;) complaint += letter;
  close(ends[0]);
  REQUIRE(waitpid(child, nullptr, 0) == child);
  return complaint.c_str();
}

/// The outputs of one call of each real kernel that synchronises.
std::vector<std::byte> run_synchronising_kernels(EmulatedDevice& device) {
  testing::Trial trial(device, "synchronising kernels");
  const auto input = [&](DType dtype, const Shape& shape) -> View {
    return trial.constant(dtype, shape, trial.normal(shape));
  };
  std::vector<Buffer> buffers;
  std::vector<View> outputs;
  const auto output = [&](DType dtype, const Shape& shape) {
    buffers.push_back(device.allocate(shape.size() * size_of(dtype)));
    return outputs.emplace_back(View{buffers.back().get(), dtype, shape});
  };
  const Shape latents{1, 1, 150, 320};
  const Shape codes{20, 1, 1, latents.c};
  const Shape pairs = latents.with_channels(2);
  const Shape channels{.c = latents.c};
  const View z = input(DType::bf16, latents);
  const NearestCodes search{z, input(DType::f32, codes), output(DType::i32, pairs),
                            output(DType::f32, pairs)};
  const FeatureBlock block{z, input(DType::bf16, latents),
                           input(DType::f32, latents.with_channels(1))};
  const std::array<Call, 4> calls{
      search, CodeLossesGrad{search, input(DType::f32, {}), {}, output(DType::f32, codes)},
      BatchStatistics{z, output(DType::f32, channels), output(DType::f32, channels),
                      output(DType::f32, channels), output(DType::f32, channels)},
      FeatureDistance{{2, {block, block}}, output(DType::f32, {.c = 2}), output(DType::f32, {})}};
  std::vector<std::byte> bytes;
  device.prepare(calls)->run();
  for (const View& view : outputs) {
    bytes.insert(bytes.end(), view.as<std::byte>(), view.as<std::byte>() + view.bytes());
  }
  return bytes;
}

TEST_CASE("leaving out any one barrier, fence or wait of the real kernels shows") {
  std::set<std::string> all;
  std::set<std::string> noticed;
  for (const auto search : {SearchKernel::group_mma, SearchKernel::warp_mma, SearchKernel::plain}) {
    EmulatedDevice device(Order::forward, search, 1);
    const auto expected = run_synchronising_kernels(device);
    const auto complaint_without = [&](const std::string& synchronisation) {
      return complaint_of([&] {
        device.gpu().omit(synchronisation);
        require(run_synchronising_kernels(device) == expected, "The results differ.");
      });
    };
    REQUIRE(complaint_without("nothing") == "");
    for (const std::string& synchronisation : device.gpu().synchronisations()) {
      all.insert(synchronisation);
      if (noticed.contains(synchronisation)) continue;
      if (complaint_without(synchronisation) != "") noticed.insert(synchronisation);
    }
  }
  CHECK(all.size() >= 14);
  for (const std::string& synchronisation : all) {
    CHECK_MESSAGE(noticed.contains(synchronisation), synchronisation);
  }
}

constexpr std::size_t kib = 1024;

/// Launches a kernel without parameters on a GPU with 99 KiB of shared memory.
void run(void (*kernel)(), Extent blocks = {}, int threads = 64, std::size_t shared_bytes = 256) {
  CUstream_st gpu(Order::forward, 99 * kib);
  launch_kernel(kernel, blocks.x, blocks.y, threads, shared_bytes, &gpu);
}

void do_nothing() {}

TEST_CASE("launch limits are checked") {
  CHECK_NOTHROW(run(do_nothing, {2, 2}, 1024, 48 * kib));
  CHECK_THROWS_WITH(run(do_nothing, {0, 1}), Contains("0x1 blocks"));
  CHECK_THROWS_WITH(run(do_nothing, {1, 65'536}), Contains("1x65536 blocks"));
  CHECK_THROWS_WITH(run(do_nothing, {std::int64_t{1} << 31U, 1}), Contains("2147483648x1 blocks"));
  CHECK_THROWS_WITH(run(do_nothing, {}, 1025), Contains("1025 threads"));
  CHECK_THROWS_WITH(run(do_nothing, {}, 32, 48 * kib + 1), Contains("not opted in"));
  cuda::allow_shared_bytes(do_nothing, 99 * kib);
  CHECK_NOTHROW(run(do_nothing, {}, 32, 99 * kib));
  cuda::allow_shared_bytes(do_nothing, 100 * kib);
  CHECK_THROWS_WITH(run(do_nothing, {}, 32, 100 * kib), Contains("This GPU gives"));
}

TEST_CASE("a barrier or a shuffle that some threads skip is caught") {
  const auto barrier = [] {
    if (warp_index() == 0) sync_block();
  };
  const auto shuffle = [] {
    if (lane_index() != 5) shuffle_xor(1, 1);
  };
  CHECK_THROWS_WITH(run(barrier), Contains("never reach"));
  CHECK_THROWS_WITH(run(shuffle), Contains("never reach"));
}

TEST_CASE("each block's shared memory starts as NaN") {
  const auto kernel = [] {
    require(std::isnan(shared<float>()), "Shared memory was not poisoned.");
    shared<float>() = 1;
  };
  CHECK_NOTHROW(run(kernel, {2, 1}, 1));
}

TEST_CASE("a copy past the end of shared memory, or a misaligned one, is caught") {
  CHECK_THROWS_WITH(run([] { copy_async(256, nullptr, false); }), Contains("outside"));
  CHECK_THROWS_WITH(run([] { copy_async(8, nullptr, false); }), Contains("misaligned"));
}

TEST_CASE("a real kernel that writes one element too many is caught") {
  const auto copy_seven_into = [](int room) {
    EmulatedDevice device(Order::forward, SearchKernel::plain, 1);
    const Shape shape{.c = 7};
    const Buffer x = device.allocate(shape.size() * sizeof(float));
    const Buffer y = device.allocate(room * sizeof(float));
    const Call call =
        Pointwise{.x = {x.get(), DType::f32, shape}, .y = {y.get(), DType::f32, shape}};
    return complaint_of([&] { device.prepare({&call, 1})->run(); });
  };
  CHECK(copy_seven_into(7) == "");
  CHECK(copy_seven_into(6) == Contains("heap-buffer-overflow"));
}

TEST_CASE("an index into shared memory that is off by one is caught") {
  const auto kernel = [] { (&shared<float>())[thread_index() + 1] = 0; };
  CHECK(complaint_of([&] { run(kernel); }) == Contains("heap-buffer-overflow"));
}

TEST_CASE("a misaligned pack is caught") {
  const auto load = [] { shared<float>() = Packs<float, 4>::load(&shared<float>() + 2)[0]; };
  const auto store = [] { Packs<float, 4>::store(&shared<float>() + 2, {}); };
  CHECK(complaint_of([&] { run(load); }) == Contains("misaligned address"));
  CHECK(complaint_of([&] { run(store); }) == Contains("misaligned address"));
}

}  // namespace
}  // namespace vqood::emulator
