#include "tests/cuda/emulator/gpu.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <filesystem>
#include <numeric>

#include "support/error.hpp"
#include "tests/cuda/emulator/asynchronous.hpp"
#include "tests/cuda/emulator/fiber.hpp"
#include "tests/cuda/emulator/memory.hpp"

namespace vqood::emulator {
namespace {

constexpr int max_threads = 1024;
constexpr std::int64_t max_blocks_x = 2'147'483'647;
constexpr std::int64_t max_blocks_y = 65'535;
constexpr std::size_t default_shared_bytes = std::size_t{48} * 1024;

std::map<const void*, std::size_t> allowed_shared_bytes;

/// One block of a launch, as it runs.
class Block {
 public:
  Block(Gpu& gpu, const Launch& launch, const std::function<void()>& thread)
      : gpu_(gpu),
        thread_(thread),
        memory_(allocate_exactly(launch.shared_bytes, poison)),
        memory_bytes_(launch.shared_bytes),
        states_(launch.threads, State::ready),
        warps_((launch.threads + lanes - 1) / lanes) {
    running = this;
    while (std::ssize(fibers) < launch.threads) fibers.emplace_back(serve_blocks);
  }

  /// Runs each warp until it can go no further, round after round.
  void run(const std::vector<int>& warp_turns, const std::vector<int>& lane_turns) {
    for (bool moved = true; moved;) {
      moved = false;
      for (const int warp : warp_turns) {
        while (run_warp(warp, lane_turns)) moved = true;
      }
    }
    if (std::ranges::count(states_, State::waiting) == 0) return;
    fibers.clear();
    fail("Threads wait at a barrier or warp operation that others never reach.");
  }

  void meet_warp(WarpOperation operation, void* operands) {
    const unsigned thread = position.thread.x;
    Warp& warp = warps_[thread / lanes];
    if (warp.arrived == 0) warp.operation = operation;
    require(warp.operation == operation, "The lanes of a warp came to different operations.");
    warp.operands[thread % lanes] = operands;
    if (++warp.arrived == lanes) operation(warp.operands);
    wait(warp.arrived, std::span(states_).subspan(thread - thread % lanes), lanes);
  }

  void meet_block(const std::source_location& barrier) {
    if (arrived_++ == 0) barrier_line_ = barrier.line();
    require(barrier_line_ == barrier.line(), "The threads of a block came to different barriers.");
    wait(arrived_, states_, static_cast<int>(states_.size()));
  }

  [[nodiscard]] Gpu& gpu() const { return gpu_; }
  [[nodiscard]] std::span<std::byte> memory() const { return {memory_.get(), memory_bytes_}; }

  static inline Block* running = nullptr;

 private:
  enum class State : std::uint8_t { ready, waiting, finished };

  struct Warp {
    int arrived = 0;
    WarpOperation operation = nullptr;
    std::array<void*, lanes> operands{};
  };

  /// Fibers outlive blocks, because starting one is slow.
  [[noreturn]] static void serve_blocks() {
    while (true) {
      try {
        running->thread_();
        require_nothing_in_flight();
      } catch (...) {
        running->failure_ = std::current_exception();
      }
      running->states_[position.thread.x] = State::finished;
      fibers[position.thread.x].suspend();
    }
  }

  bool run_warp(int warp, const std::vector<int>& lane_turns) {
    bool moved = false;
    for (const int lane : lane_turns) {
      const int thread = warp * lanes + lane;
      if (thread >= std::ssize(states_) || states_[thread] != State::ready) continue;
      position.thread.x = thread;
      fibers[thread].resume();
      if (failure_) {
        fibers.clear();
        std::rethrow_exception(failure_);
      }
      moved = true;
    }
    return moved;
  }

  /// The last to arrive frees the group, but waits for its turn like the rest.
  void wait(int& arrived, std::span<State> group, int size) {
    states_[position.thread.x] = State::waiting;
    if (arrived == size) {
      arrived = 0;
      std::ranges::fill(group.first(size), State::ready);
    }
    fibers[position.thread.x].suspend();
  }

  static inline std::deque<Fiber> fibers;

  Gpu& gpu_;
  const std::function<void()>& thread_;
  Buffer memory_;
  std::size_t memory_bytes_;
  std::vector<State> states_;
  std::vector<Warp> warps_;
  int arrived_ = 0;
  unsigned barrier_line_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

void allow_shared_bytes(const void* kernel, std::size_t bytes) {
  allowed_shared_bytes[kernel] = bytes;
}

void Gpu::check(const Launch& launch) const {
  const auto [x, y] = launch.blocks;
  require(x >= 1 && x <= max_blocks_x && y >= 1 && y <= max_blocks_y,
          "A grid cannot have {}x{} blocks.", x, y);
  require(launch.threads >= 1 && launch.threads <= max_threads, "A block cannot have {} threads.",
          launch.threads);
  require(launch.shared_bytes <= shared_limit_,
          "This GPU gives a block {} bytes of shared memory, not {}.", shared_limit_,
          launch.shared_bytes);
  const auto allowed = allowed_shared_bytes.extract(launch.kernel);
  require(launch.shared_bytes <= (allowed ? allowed.mapped() : default_shared_bytes),
          "The kernel has not opted in to {} bytes of shared memory.", launch.shared_bytes);
}

std::vector<int> Gpu::turns(std::int64_t count) {
  std::vector<int> turns(count);
  std::iota(turns.begin(), turns.end(), 0);
  if (order_ == Order::backward) std::ranges::reverse(turns);
  if (order_ == Order::shuffled) std::ranges::shuffle(turns, random_.engine());
  return turns;
}

void Gpu::run(const Launch& launch, const std::function<void()>& thread) {
  check(launch);
  position.threads = {static_cast<unsigned>(launch.threads), 1};
  position.blocks = {static_cast<unsigned>(launch.blocks.x),
                     static_cast<unsigned>(launch.blocks.y)};
  for (const unsigned block : turns(launch.blocks.x * launch.blocks.y)) {
    position.block = {block % position.blocks.x, block / position.blocks.x};
    forget_asynchronous_work();
    Block(*this, launch, thread).run(turns((launch.threads + lanes - 1) / lanes), turns(lanes));
  }
}

std::set<std::string> Gpu::synchronisations() const {
  std::set<std::string> names;
  for (const auto& [place, name] : synchronisations_) names.insert(name);
  return names;
}

bool Gpu::keeps(const std::source_location& synchronisation) {
  std::string& name = synchronisations_[{synchronisation.file_name(), synchronisation.line()}];
  if (name.empty()) {
    const std::filesystem::path file = synchronisation.file_name();
    name = fmt::format("{}:{}", file.filename().string(), synchronisation.line());
  }
  return name != omitted_;
}

Gpu& current_gpu() {
  return Block::running->gpu();
}

std::span<std::byte> block_memory() {
  return Block::running->memory();
}

void shuffle_together(std::span<void* const, lanes> operands) {
  const auto of = [&](int lane) -> Shuffle& { return *static_cast<Shuffle*>(operands[lane]); };
  for (int lane = 0; lane < lanes; ++lane) {
    of(lane).received = of((lane ^ of(lane).lane_mask) % lanes).offered;
  }
}

void meet_warp(WarpOperation operation, void* operands) {
  Block::running->meet_warp(operation, operands);
}

void meet_block(const std::source_location& barrier) {
  Block::running->meet_block(barrier);
}

}  // namespace vqood::emulator
