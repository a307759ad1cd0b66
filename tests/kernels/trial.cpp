#include "tests/kernels/trial.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace vqood::testing {
namespace {

constexpr std::size_t guard_bytes = 256;
// A NaN in both real types, so that reading a guard spoils the result too.
constexpr std::byte poison{0xff};

template <class Function>
void with_type(DType dtype, Function function) {
  if (dtype == DType::i32) {
    function(std::int32_t{});
  } else {
    with_real_type(dtype, function);
  }
}

}  // namespace

Values tabulate(std::int64_t count, const std::function<double(std::int64_t)>& element) {
  Values values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = element(i);
  return values;
}

double rounded(double value, DType dtype) {
  const auto narrow = static_cast<float>(value);
  if (dtype != DType::bf16 || !std::isnormal(narrow)) return narrow;
  const double step = std::ldexp(1.0, std::ilogb(narrow) - 7);
  return std::nearbyint(narrow / step) * step;
}

std::string to_text(const Shape& shape) {
  return fmt::format("{}x{}x{}x{}", shape.n, shape.h, shape.w, shape.c);
}

Values pixel_of(const Operand& operand, std::int64_t pixel) {
  return tabulate(operand.shape.c, [&](auto c) { return operand[pixel * operand.shape.c + c]; });
}

Values class_probabilities(const Values& logits) {
  if (logits.size() == 1) return {1 / (1 + std::exp(logits[0])), 1 / (1 + std::exp(-logits[0]))};
  double total = 0;
  for (const double logit : logits) total += std::exp(logit);
  return tabulate(std::ssize(logits), [&](auto i) { return std::exp(logits[i]) / total; });
}

std::string EpilogueForm::text() const {
  return fmt::format("addend={} relu={}", addend, relu);
}

Trial::Trial(Device& device, std::string name)
    : device_(device), name_(std::move(name)), random_{std::hash<std::string>{}(name_)} {}

Values Trial::normal(const Shape& shape, float mean, float deviation) {
  return tabulate(shape.size(), [&](auto) { return random_.normal(mean, deviation); });
}

Operand Trial::input(DType dtype, const Shape& shape, Values values) {
  return add(Role::input, dtype, shape, std::move(values));
}

Operand Trial::input(DType dtype, const Shape& shape) {
  return input(dtype, shape, normal(shape));
}

Operand Trial::constant(DType dtype, const Shape& shape, Values values) {
  return add(Role::constant, dtype, shape, std::move(values));
}

Operand Trial::updated(const Shape& shape, Values values) {
  return add(Role::written, DType::f32, shape, std::move(values));
}

View Trial::output(DType dtype, const Shape& shape) {
  const Operand operand = add(Role::written, dtype, shape, {});
  return {operand.data, dtype, shape};
}

Operand Trial::add(Role role, DType dtype, const Shape& shape, Values values) {
  const std::size_t bytes = shape.size() * size_of(dtype);
  Bytes start(bytes + guard_bytes, poison);
  Buffer buffer = device_.allocate(start.size());
  device_.copy(buffer.get(), start.data(), start.size());
  with_type(dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = rounded(values[i], dtype);
      const T stored(static_cast<float>(values[i]));
      std::memcpy(&start[i * sizeof stored], &stored, sizeof stored);
    }
  });
  if (role == Role::constant) device_.copy(buffer.get(), start.data(), start.size());
  const View view{buffer.get(), dtype, shape};
  slots_.push_back({std::move(buffer), role, bytes, std::move(start)});
  return {view, std::move(values)};
}

std::vector<Trial::Bytes> Trial::download() const {
  std::vector<Bytes> contents;
  for (const Slot& slot : slots_) {
    Bytes& bytes = contents.emplace_back(slot.start.size());
    device_.copy(bytes.data(), slot.buffer.get(), bytes.size());
  }
  return contents;
}

std::vector<Trial::Bytes> Trial::run_from_start(Executable& executable) {
  for (const Slot& slot : slots_) device_.copy(slot.buffer.get(), slot.start.data(), slot.bytes);
  executable.run();
  return download();
}

void Trial::run(const kernels::Call& call) {
  INFO(name_);
  const auto unprepared = download();
  const auto executable = device_.prepare({&call, 1});
  expect_that(download() == unprepared, "preparing changes no operand");
  const auto first = run_from_start(*executable);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Slot& slot = slots_[i];
    const std::size_t writable = slot.role == Role::written ? slot.bytes : 0;
    expect_that(std::ranges::equal(std::span(slot.start).subspan(writable),
                                   std::span(first[i]).subspan(writable)),
                fmt::format("operand {} is intact from byte {} on", i, writable));
  }
  expect_that(run_from_start(*executable) == first, "a second run gives the same bits");
}

Values Trial::result(const View& view) const {
  Values values;
  with_type(view.dtype, [&]<class T>(T) {
    std::vector<T> stored(view.shape.size());
    device_.copy(stored.data(), view.data, view.bytes());
    for (const T element : stored) values.push_back(static_cast<float>(element));
  });
  return values;
}

void Trial::expect(const View& view, const Values& expected, double slack) const {
  compare(view, expected, 1e-5 + (view.dtype == DType::bf16 ? 0x1p-8 : 0), slack);
}

void Trial::expect_exactly(const View& view, const Values& expected) const {
  compare(view, expected, 0, 0);
}

void Trial::expect_that(bool condition, const std::string& what) const {
  CHECK_MESSAGE(condition, name_, ": ", what);
}

void Trial::compare(const View& view, const Values& expected, double relative, double slack) const {
  const Values actual = result(view);
  REQUIRE(actual.size() == expected.size());
  const auto [got, wanted] = std::ranges::mismatch(actual, expected, [&](double a, double e) {
    return std::isnan(e) ? std::isnan(a) : std::abs(a - e) <= relative * std::abs(e) + slack;
  });
  const bool agrees = got == actual.end();
  expect_that(agrees, agrees ? ""
                             : fmt::format("element {} of {} is {}, not {}", got - actual.begin(),
                                           to_text(view.shape), *got, *wanted));
}

}  // namespace vqood::testing
