#include "tests/cuda/emulator/asynchronous.hpp"

#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "support/error.hpp"
#include "tests/cuda/emulator/gpu.hpp"

namespace vqood::emulator {
namespace {

/// Operations that are committed, and waited for, in groups.
template <class Operation>
class InFlight {
 public:
  void start(const Operation& operation) { operations_.push_back({commits_, operation}); }
  void commit() { ++commits_; }
  [[nodiscard]] bool empty() const { return operations_.empty(); }

  /// Finishes all but the latest `pending` groups.
  template <class Finish>
  void wait(int pending, Finish finish) {
    while (!empty() && operations_.front().group < commits_ - pending) {
      finish(operations_.front().operation);
      operations_.pop_front();
    }
  }

 private:
  struct Entry {
    int group;
    Operation operation;
  };

  std::deque<Entry> operations_;
  int commits_ = 0;
};

struct Copy {
  std::uint32_t to;
  Piece piece;
};

struct Product {
  std::uint64_t a_descriptor;
  std::uint64_t b_descriptor;
  GroupOperands operands;
};

struct ThreadWork {
  InFlight<Copy> copies;
  std::vector<Copy> unpublished;
  InFlight<Product> products;
  bool fenced = false;
  GroupSums* registers = nullptr;
  GroupSums sums{};  ///< What the registers will hold once no product is in flight.
};

std::map<unsigned, ThreadWork> threads;
std::vector<std::byte> published;

ThreadWork& own_work() {
  return threads[position.thread.x];
}

std::span<std::byte> published_memory() {
  published.resize(block_memory().size(), poison);
  return published;
}

template <class T>
void spoil(T& value) {
  std::memset(&value, std::to_integer<int>(poison), sizeof value);
}

}  // namespace

void start_copy(std::uint32_t to, const Piece& piece) {
  spoil(piece_at(block_memory(), to));
  spoil(piece_at(published_memory(), to));
  own_work().copies.start({to, piece});
}

void commit_copies() {
  own_work().copies.commit();
}

void wait_for_copies(int pending) {
  ThreadWork& work = own_work();
  work.copies.wait(pending, [&](const Copy& copy) {
    piece_at(block_memory(), copy.to) = copy.piece;
    work.unpublished.push_back(copy);
  });
}

void publish_copies() {
  ThreadWork& work = own_work();
  for (const Copy& copy : work.unpublished) piece_at(published_memory(), copy.to) = copy.piece;
  work.unpublished.clear();
}

void fence_group_mma() {
  own_work().fenced = true;
}

void start_group_mma(GroupSums& d, std::uint64_t a_descriptor, std::uint64_t b_descriptor) {
  ThreadWork& work = own_work();
  require(work.fenced, "wgmma needs a fence after other access to its registers.");
  if (work.products.empty()) {
    work.registers = &d;
    work.sums = d;
    spoil(d);
  }
  require(work.registers == &d, "Only one set of wgmma's registers at a time is emulated.");
  const GroupOperands operands =
      read_group_operands(published_memory(), a_descriptor, b_descriptor);
  add_group_product(work.sums, operands);
  work.products.start({a_descriptor, b_descriptor, operands});
}

void commit_group_mma() {
  own_work().products.commit();
}

void wait_for_group_mma(int pending) {
  ThreadWork& work = own_work();
  if (work.products.empty()) return;
  // The hardware may read the operands at any time up to here.
  work.products.wait(pending, [](const Product& product) {
    require(product.operands ==
                read_group_operands(published_memory(), product.a_descriptor, product.b_descriptor),
            "Shared memory changed while wgmma was reading it.");
  });
  if (!work.products.empty()) return;
  *work.registers = work.sums;
  work.fenced = false;
}

void forget_asynchronous_work() {
  threads.clear();
  published.clear();
}

void require_nothing_in_flight() {
  const auto work = threads.find(position.thread.x);
  require(work == threads.end() || (work->second.copies.empty() && work->second.products.empty()),
          "A thread ended with a copy or a product in flight.");
}

}  // namespace vqood::emulator
