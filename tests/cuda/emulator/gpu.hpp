#pragma once

// Runs a CUDA kernel's source on the CPU: one block at a time, with a fiber for each thread. A
// thread runs until it has to wait for others, so it gets as far ahead as the kernel lets it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <source_location>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/random.hpp"

namespace vqood::emulator {

inline constexpr int lanes = 32;

/// What memory holds before it is written: a NaN in both real types, and -1 as an index.
inline constexpr std::byte poison{0xff};

struct Extent {
  std::int64_t x = 1;
  std::int64_t y = 1;
};

struct Launch {
  const void* kernel;
  Extent blocks;
  int threads;
  std::size_t shared_bytes;
};

/// In which order blocks, the warps of a block and the lanes of a warp get their turns.
enum class Order : std::uint8_t { forward, backward, shuffled };

/// A GPU, which is also its only stream. A kernel that breaks a rule throws an Error.
class Gpu {
 public:
  Gpu(Order order, std::size_t shared_limit) : order_(order), shared_limit_(shared_limit) {}

  /// Has finished when it returns.
  void run(const Launch& launch, const std::function<void()>& thread);

  /// Every barrier, fence and wait that has run, as "file:line".
  [[nodiscard]] std::set<std::string> synchronisations() const;
  /// Leaves one of those out from now on, as if it were deleted from the source.
  void omit(std::string synchronisation) { omitted_ = std::move(synchronisation); }
  /// Notes one, and says whether to carry it out.
  bool keeps(const std::source_location& synchronisation);

 private:
  void check(const Launch& launch) const;
  std::vector<int> turns(std::int64_t count);

  Order order_;
  std::size_t shared_limit_;
  Random random_{1};
  std::map<std::pair<const char*, unsigned>, std::string> synchronisations_;
  std::string omitted_;
};

/// Opts the kernel's next launch in to more than 48 KiB of shared memory.
void allow_shared_bytes(const void* kernel, std::size_t bytes);

// For the thread that is running.

struct Index {
  unsigned x = 0;
  unsigned y = 0;
};

struct Position {
  Index thread;
  Index block;
  Index threads;
  Index blocks;
};

inline Position position;

Gpu& current_gpu();
std::span<std::byte> block_memory();

/// What a warp does together, given each lane's operands.
using WarpOperation = void (*)(std::span<void* const, lanes> operands);

struct Shuffle {
  std::uint64_t offered;
  int lane_mask;
  std::uint64_t received;
};

void shuffle_together(std::span<void* const, lanes> operands);

/// Waits for the whole warp, which must come to the same operation; that then runs once.
void meet_warp(WarpOperation operation, void* operands);
/// Waits for the whole block, which must come to the same barrier.
void meet_block(const std::source_location& barrier);

}  // namespace vqood::emulator
