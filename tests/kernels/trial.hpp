#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "engine/device.hpp"
#include "support/random.hpp"

namespace vqood::testing {

using Values = std::vector<double>;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The value of `element` at each index below `count`.
Values tabulate(std::int64_t count, const std::function<double(std::int64_t)>& element);
double rounded(double value, DType dtype);
/// As "2x5x7x3".
std::string to_text(const Shape& shape);

/// A view on the device, with the values that it holds when a call starts.
struct Operand : View {
  Values values;

  /// An absent operand reads as 0.
  double operator[](std::int64_t i) const { return data ? values[i] : 0; }
};

/// The channels of one pixel.
Values pixel_of(const Operand& operand, std::int64_t pixel);
/// A softmax, or both classes' probabilities for a single logit.
Values class_probabilities(const Values& logits);

/// One call on one device. It holds the call to the rules that all calls share.
class Trial {
 public:
  Trial(Device& device, std::string name);

  Random& random() { return random_; }
  Values normal(const Shape& shape, float mean = 0, float deviation = 1);

  /// The values are rounded to the type. They reach the device only after the call is prepared.
  Operand input(DType dtype, const Shape& shape, Values values);
  /// Standard normal values.
  Operand input(DType dtype, const Shape& shape);
  /// An input that is there before the call is prepared.
  Operand constant(DType dtype, const Shape& shape, Values values);
  Operand updated(const Shape& shape, Values values);
  /// Starts as NaN, or as -1.
  View output(DType dtype, const Shape& shape);

  /// Checks that preparing writes nothing, that running writes only within the outputs, and that
  /// a second run from the same start gives the same bits.
  void run(const kernels::Call& call);

  [[nodiscard]] Values result(const View& view) const;
  /// Allows for the rounding of the view's type, and for `slack` beyond it. NaN must meet NaN.
  void expect(const View& view, const Values& expected, double slack = 1e-5) const;
  void expect_exactly(const View& view, const Values& expected) const;
  void expect_that(bool condition, const std::string& what) const;

 private:
  using Bytes = std::vector<std::byte>;
  enum class Role : std::uint8_t { input, constant, written };
  struct Slot {
    Buffer buffer;
    Role role;
    std::size_t bytes;
    Bytes start;  ///< With the guard bytes.
  };

  Operand add(Role role, DType dtype, const Shape& shape, Values values);
  [[nodiscard]] std::vector<Bytes> download() const;
  std::vector<Bytes> run_from_start(Executable& executable);
  void compare(const View& view, const Values& expected, double relative, double slack) const;

  Device& device_;
  std::string name_;
  Random random_;
  std::vector<Slot> slots_;
};

/// The forms of kernels::Epilogue.
struct EpilogueForm {
  bool addend = false;
  bool relu = false;

  [[nodiscard]] double apply(double value) const { return relu && value < 0 ? 0 : value; }
  [[nodiscard]] std::string text() const;
};

inline constexpr EpilogueForm epilogue_forms[] = {
    {false, false}, {true, false}, {false, true}, {true, true}};

/// Ragged and round, from one element to several of a GPU's blocks.
inline constexpr Shape activation_shapes[] = {{1, 1, 1, 1},  {3, 19, 23, 1}, {2, 5, 7, 3},
                                              {1, 8, 8, 4},  {3, 3, 11, 7},  {2, 12, 13, 16},
                                              {2, 3, 5, 40}, {1, 9, 8, 64},  {1, 2, 3, 520}};

}  // namespace vqood::testing
