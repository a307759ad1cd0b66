#pragma once

// The CUDA runtime, with every status checked and everything owned.

#include <cuda_runtime_api.h>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/device.hpp"

namespace vqood::gpu {

/// `action` completes "CUDA could not".
void check(cudaError_t status, std::string_view action);
/// For a request of the given size or, where that is not known, of more than is free.
[[noreturn]] void fail_for_memory(std::optional<std::size_t> bytes = {});

/// Owns a handle of the runtime or of cuDNN, given the function that destroys it.
template <class Handle, auto Destroy>
struct Destroyer {
  void operator()(Handle handle) const { Destroy(handle); }
};
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle, Destroy>>;

using Graph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
/// Queues something on the stream.
using Work = std::function<void()>;

/// Does work that launches our kernels, and reports a refused launch as `check` would.
void check_launches(const Work& work);

/// One GPU's memory, and the one queue on which all its work is done.
class Stream {
 public:
  explicit Stream(int device);

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  /// Makes the GPU the calling thread's.
  void activate() const;

  // As in Device.
  Buffer allocate(std::size_t bytes);
  void copy(void* to, const void* from, std::size_t bytes);

  void fill(void* data, int byte, std::size_t bytes) const;
  void wait() const;
  /// Records the work, and runs none of it.
  [[nodiscard]] Graph capture(const Work& work) const;
  void launch(const Graph& graph) const;
  /// Runs each piece of work, and gives the seconds that the GPU spent on it.
  [[nodiscard]] std::vector<double> time(std::span<const Work> pieces) const;

 private:
  using Event = Owned<cudaEvent_t, cudaEventDestroy>;

  [[nodiscard]] Event mark() const;
  void upload(std::byte* to, std::span<const std::byte> from);

  int device_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  // Uploads take turns on slots of pinned memory, so that the host need not wait for the GPU.
  Owned<void*, cudaFreeHost> staging_;
  std::vector<Event> slot_released_;
  std::size_t next_slot_ = 0;
};

}  // namespace vqood::gpu
