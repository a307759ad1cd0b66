#pragma once

// cp.async and wgmma, at their least forgiving: each spoils its destination as it starts, and
// delivers only when a wait forces it to.

#include <cstdint>

#include "tests/cuda/emulator/matrices.hpp"

namespace vqood::emulator {

void start_copy(std::uint32_t to, const Piece& piece);
void commit_copies();
void wait_for_copies(int pending);

/// wgmma sees its own image of shared memory, which gets a thread's finished copies only here.
void publish_copies();

void fence_group_mma();
void start_group_mma(GroupSums& d, std::uint64_t a_descriptor, std::uint64_t b_descriptor);
void commit_group_mma();
void wait_for_group_mma(int pending);

/// Before a block starts.
void forget_asynchronous_work();
/// When a thread ends.
void require_nothing_in_flight();

}  // namespace vqood::emulator
