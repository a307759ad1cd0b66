#pragma once

// The matrix instructions. Their layouts are NVIDIA's, and share nothing with the kernels.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace vqood::emulator {

/// Sixteen bytes: a row of an 8x8 matrix of bf16, and what one asynchronous copy moves.
struct alignas(16) Piece {
  std::array<std::uint32_t, 4> words;

  bool operator==(const Piece&) const = default;
};

/// Checks the address's alignment and bounds.
Piece& piece_at(std::span<std::byte> memory, std::uint32_t address);

/// ldmatrix.m8n8.x4
std::array<std::uint32_t, 4> load_matrices(std::uint32_t row);
/// mma.m16n8k16.row.col
void warp_mma(std::array<float, 4>& d, const std::array<std::uint32_t, 4>& a,
              const std::array<std::uint32_t, 2>& b);

using GroupSums = std::array<std::array<float, 4>, 32>;

/// The rows of a and b that the running thread's share of a wgmma.m64n256k16 depends on.
struct GroupOperands {
  using Row = std::array<Piece, 2>;
  std::array<Row, 2> a;
  std::array<Row, 64> b;

  bool operator==(const GroupOperands&) const = default;
};

GroupOperands read_group_operands(std::span<std::byte> memory, std::uint64_t a_descriptor,
                                  std::uint64_t b_descriptor);
void add_group_product(GroupSums& d, const GroupOperands& operands);

}  // namespace vqood::emulator
