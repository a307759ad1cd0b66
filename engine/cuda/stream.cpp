#include "engine/cuda/stream.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include "engine/device_failure.hpp"

namespace vqood::gpu {
namespace {

// Together they hold a training batch.
constexpr std::size_t slot_bytes = std::size_t{2} << 20U;
constexpr std::size_t slot_count = 32;

/// What the process has allocated, which a failure anywhere must be able to tell.
std::atomic<std::size_t> held_bytes = 0;

bool is_on_device(const void* data) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, data), "tell where an address lies");
  return attributes.type == cudaMemoryTypeDevice;
}

/// Holds the stream up while the host queues work behind it.
void pause(void* /*unused*/) {
  std::this_thread::sleep_for(std::chrono::microseconds(500));
}

[[noreturn]] void fail_to(std::string_view action, cudaError_t status) {
  cudaGetLastError();  // Or the next launch would report it again.
  throw DeviceFailure(fmt::format("CUDA could not {}: {}.", action, cudaGetErrorString(status)));
}

}  // namespace

void check(cudaError_t status, std::string_view action) {
  if (status == cudaErrorMemoryAllocation) fail_for_memory();
  if (status != cudaSuccess) fail_to(action, status);
}

void fail_for_memory(std::optional<std::size_t> bytes) {
  constexpr std::size_t mebibyte = std::size_t{1} << 20U;
  std::size_t free = 0;
  std::size_t total = 0;
  // On a GPU that is too full even to be opened, this fails as well.
  if (cudaMemGetInfo(&free, &total) != cudaSuccess) free = 0;
  cudaGetLastError();
  throw OutOfDeviceMemory(held_bytes + bytes.value_or(free + mebibyte), held_bytes + free);
}

void check_launches(const Work& work) {
  try {
    work();
  } catch (const Error&) {
    // The kernels know nothing of the engine's failures, but the runtime keeps the status.
    check(cudaGetLastError(), "launch a kernel");
    throw;
  }
}

Stream::Stream(int device) : device_(device), slot_released_(slot_count) {
  activate();
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  stream_.reset(stream);
  void* staging = nullptr;
  // If memory is short here it is the host's, and no smaller batch would help.
  const cudaError_t status = cudaMallocHost(&staging, slot_count * slot_bytes);
  if (status != cudaSuccess) fail_to("pin host memory", status);
  staging_.reset(staging);
}

void Stream::activate() const {
  check(cudaSetDevice(device_), "open the GPU");
}

Buffer Stream::allocate(std::size_t bytes) {
  activate();
  bytes = std::max<std::size_t>(bytes, 1);
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes);
  if (status == cudaErrorMemoryAllocation) fail_for_memory(bytes);
  check(status, "allocate memory");
  held_bytes += bytes;
  Buffer buffer(static_cast<std::byte*>(data), [this, bytes](std::byte* memory) {
    // Queued work may still use it. A failure here shows at the next call that is checked.
    cudaStreamSynchronize(get());
    cudaFree(memory);
    held_bytes -= bytes;
  });
  fill(data, 0, bytes);
  return buffer;
}

void Stream::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  activate();
  const bool to_device = is_on_device(to);
  if (to_device && !is_on_device(from)) {
    upload(static_cast<std::byte*>(to), {static_cast<const std::byte*>(from), bytes});
    return;
  }
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, get()), "copy from the GPU");
  if (!to_device) wait();
}

void Stream::upload(std::byte* to, std::span<const std::byte> from) {
  for (std::size_t done = 0; done < from.size(); done += slot_bytes) {
    const std::size_t bytes = std::min(slot_bytes, from.size() - done);
    std::byte* slot = static_cast<std::byte*>(staging_.get()) + next_slot_ * slot_bytes;
    Event& released = slot_released_[next_slot_];
    if (released) check(cudaEventSynchronize(released.get()), "finish an earlier copy");
    std::memcpy(slot, &from[done], bytes);
    check(cudaMemcpyAsync(to + done, slot, bytes, cudaMemcpyDefault, get()), "copy to the GPU");
    released = mark();
    next_slot_ = (next_slot_ + 1) % slot_count;
  }
}

void Stream::fill(void* data, int byte, std::size_t bytes) const {
  check(cudaMemsetAsync(data, byte, bytes, get()), "fill memory");
}

void Stream::wait() const {
  check(cudaStreamSynchronize(get()), "finish its work");
}

Graph Stream::capture(const Work& work) const {
  // Relaxed, so that a library that sets itself up on first use does not spoil the capture.
  check(cudaStreamBeginCapture(get(), cudaStreamCaptureModeRelaxed), "start a graph");
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t recorded = nullptr;
  const cudaError_t status = cudaStreamEndCapture(get(), &recorded);
  const Owned<cudaGraph_t, cudaGraphDestroy> owner(recorded);
  if (failure) {
    cudaGetLastError();
    std::rethrow_exception(failure);
  }
  check(status, "record a graph");
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, recorded, 0), "build a graph");
  return Graph(graph);
}

void Stream::launch(const Graph& graph) const {
  activate();
  check(cudaGraphLaunch(graph.get(), get()), "launch a graph");
}

std::vector<double> Stream::time(std::span<const Work> pieces) const {
  constexpr std::size_t pieces_per_pause = 8;
  activate();
  // With a head start for the host, the time that it takes to launch is not counted.
  for (std::size_t i = 0; i < pieces.size(); i += pieces_per_pause) {
    check(cudaLaunchHostFunc(get(), pause, nullptr), "pause the stream");
  }
  std::vector<Event> marks;
  marks.push_back(mark());
  for (const Work& piece : pieces) {
    piece();
    marks.push_back(mark());
  }
  wait();
  std::vector<double> seconds;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, marks[i].get(), marks[i + 1].get()), "read a timer");
    seconds.push_back(milliseconds * 1e-3);
  }
  return seconds;
}

Stream::Event Stream::mark() const {
  cudaEvent_t created = nullptr;
  check(cudaEventCreate(&created), "create an event");
  Event event(created);
  check(cudaEventRecord(created, get()), "record an event");
  return event;
}

}  // namespace vqood::gpu
