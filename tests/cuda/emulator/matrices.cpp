#include "tests/cuda/emulator/matrices.hpp"

#include <bit>

#include "support/error.hpp"
#include "tests/cuda/emulator/gpu.hpp"

namespace vqood::emulator {
namespace {

constexpr int depth = 16;
using Vector = std::array<float, depth>;

/// Element `i` of registers that hold two bf16 each, the first in the low half.
float element(std::span<const std::uint32_t> registers, int i) {
  return std::bit_cast<float>(registers[i / 2] >> (i % 2 * 16U) << 16U);
}

float dot(const Vector& a, const Vector& b) {
  float sum = 0;
  for (int k = 0; k < depth; ++k) sum += a[k] * b[k];
  return sum;
}

struct Cell {
  int row;
  int column;
};

// Where element i of a lane's fragment lies in its matrix. The PTX manual calls lane / 4 the group
// and lane % 4 the thread in the group.

Cell cell_of_a(int lane, int i) {
  const bool upper = i < 2 || (i >= 4 && i < 6);
  return {lane / 4 + (upper ? 0 : 8), lane % 4 * 2 + i % 2 + (i < 4 ? 0 : 8)};
}

Cell cell_of_b(int lane, int i) {
  return {lane % 4 * 2 + i % 2 + (i < 2 ? 0 : 8), lane / 4};
}

Cell cell_of_d(int lane, int i) {
  return {lane / 4 + (i < 2 ? 0 : 8), lane % 4 * 2 + i % 2};
}

/// A group's four warps stack their 16 rows, and each further four elements lie 8 columns on.
Cell cell_of_group_d(int thread, int i) {
  const Cell cell = cell_of_d(thread % lanes, i % 4);
  return {thread / lanes % 4 * 16 + cell.row, i / 4 * 8 + cell.column};
}

struct MatrixLoad {
  std::uint32_t row;
  std::array<std::uint32_t, 4> loaded;
};

/// Four neighbouring lanes share a row of each matrix.
void load_together(std::span<void* const, lanes> operands) {
  const auto of = [&](int lane) -> MatrixLoad& {
    return *static_cast<MatrixLoad*>(operands[lane]);
  };
  for (int giver = 0; giver < lanes; ++giver) {
    const Piece& row = piece_at(block_memory(), of(giver).row);
    for (int i = 0; i < 4; ++i) of(giver % 8 * 4 + i).loaded[giver / 8] = row.words[i];
  }
}

struct Fragments {
  std::array<float, 4>& d;
  const std::array<std::uint32_t, 4>& a;
  const std::array<std::uint32_t, 2>& b;
};

void multiply_together(std::span<void* const, lanes> operands) {
  const auto of = [&](int lane) -> Fragments& { return *static_cast<Fragments*>(operands[lane]); };
  std::array<Vector, 16> a_rows{};
  std::array<Vector, 8> b_columns{};
  for (int lane = 0; lane < lanes; ++lane) {
    for (int i = 0; i < 8; ++i) {
      const auto [row, column] = cell_of_a(lane, i);
      a_rows[row][column] = element(of(lane).a, i);
    }
    for (int i = 0; i < 4; ++i) {
      const auto [row, column] = cell_of_b(lane, i);
      b_columns[column][row] = element(of(lane).b, i);
    }
  }
  for (int lane = 0; lane < lanes; ++lane) {
    for (int i = 0; i < 4; ++i) {
      const auto [row, column] = cell_of_d(lane, i);
      of(lane).d[i] += dot(a_rows[row], b_columns[column]);
    }
  }
}

/// A K-major matrix in shared memory, as a wgmma descriptor gives it.
class DescribedMatrix {
 public:
  DescribedMatrix(std::span<std::byte> memory, std::uint64_t descriptor)
      : memory_(memory),
        start_((descriptor & 0x3fffU) << 4U),
        eight_row_stride_((descriptor >> 32U & 0x3fffU) << 4U) {
    require(descriptor >> 62U == 1, "Only the 128-byte swizzle is emulated.");
    require((descriptor & 0x3fffc000c000c000U) == 0,
            "A matrix descriptor has a base offset or a reserved bit set.");
    require((start_ & 0x380U) == 0, "A swizzled matrix must start a span of 1024 bytes.");
  }

  [[nodiscard]] GroupOperands::Row row(int row) const {
    const std::uint32_t address = start_ + row / 8 * eight_row_stride_ + row % 8 * 128;
    return {swizzled(address), swizzled(address + sizeof(Piece))};
  }

 private:
  /// Bits 7 to 9 of an address flip bits 4 to 6.
  [[nodiscard]] Piece swizzled(std::uint32_t address) const {
    return piece_at(memory_, address ^ ((address & 0x380U) >> 3U));
  }

  std::span<std::byte> memory_;
  std::uint32_t start_;
  std::uint32_t eight_row_stride_;
};

Vector widen(const GroupOperands::Row& row) {
  Vector vector;
  for (int k = 0; k < depth; ++k) vector[k] = element(row[k / 8].words, k % 8);
  return vector;
}

}  // namespace

Piece& piece_at(std::span<std::byte> memory, std::uint32_t address) {
  if (address % sizeof(Piece) != 0 || address + sizeof(Piece) > memory.size()) {
    fail("Address {} is misaligned, or outside {} bytes of shared memory.", address, memory.size());
  }
  return *reinterpret_cast<Piece*>(&memory[address]);
}

std::array<std::uint32_t, 4> load_matrices(std::uint32_t row) {
  MatrixLoad load{row, {}};
  meet_warp(load_together, &load);
  return load.loaded;
}

void warp_mma(std::array<float, 4>& d, const std::array<std::uint32_t, 4>& a,
              const std::array<std::uint32_t, 2>& b) {
  Fragments fragments{d, a, b};
  meet_warp(multiply_together, &fragments);
}

// A thread's element i comes from its row i % 4 / 2 of a, and its row i / 4 * 2 + i % 2 of b.

GroupOperands read_group_operands(std::span<std::byte> memory, std::uint64_t a_descriptor,
                                  std::uint64_t b_descriptor) {
  const auto thread = static_cast<int>(position.thread.x);
  const DescribedMatrix a(memory, a_descriptor);
  const DescribedMatrix b(memory, b_descriptor);
  GroupOperands operands;
  for (int i = 0; i < std::ssize(operands.a); ++i) {
    operands.a[i] = a.row(cell_of_group_d(thread, 2 * i).row);
  }
  for (int i = 0; i < std::ssize(operands.b); ++i) {
    operands.b[i] = b.row(cell_of_group_d(thread, i / 2 * 4 + i % 2).column);
  }
  return operands;
}

void add_group_product(GroupSums& d, const GroupOperands& operands) {
  const std::array a{widen(operands.a[0]), widen(operands.a[1])};
  for (int i = 0; i < std::ssize(operands.b); ++i) {
    const Vector b = widen(operands.b[i]);
    d[i / 2][i % 2] += dot(a[0], b);
    d[i / 2][i % 2 + 2] += dot(a[1], b);
  }
}

}  // namespace vqood::emulator
