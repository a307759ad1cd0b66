#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "evaluation/figures.hpp"

namespace vqood::evaluation {

struct Axis {
  std::string label;
  double low = 0;
  double high = 1;
  std::vector<std::pair<double, std::string>> ticks;

  /// An axis with round ticks that takes in `low` to `high`.
  static Axis around(std::string label, double low, double high);
};

struct Pen {
  std::string_view colour = "#6b7280";
  bool dashed = false;
  double width = 2;

  /// Colours that the colour-blind can tell apart; once they run out, dashes.
  static Pen numbered(std::size_t number);
};

/// One panel of an SVG plot. Points are in the axes' units; what is drawn later lies on top.
class Chart {
 public:
  static constexpr double default_height = 320;

  Chart(std::string_view title, Axis x, Axis y, double height = default_height);

  void line(const Curve& points, const Pen& pen);
  void dots(const Curve& points, const Pen& pen, double radius, double opacity = 1);
  void area(const Curve& outline, const Pen& pen);
  void legend(std::string_view name, const Pen& pen);

  /// An SVG file of the panels, one below the other, or of `otherwise` if there are none.
  static std::string svg(const std::vector<Chart>& panels, std::string_view otherwise = "");

 private:
  [[nodiscard]] Point place(Point point) const;
  [[nodiscard]] std::string path(const Curve& points) const;
  [[nodiscard]] double legend_y() const;

  Axis x_;
  Axis y_;
  double left_;
  double height_;
  double right_;  ///< Of all that is drawn.
  int legend_entries_ = 0;
  std::string body_;
};

}  // namespace vqood::evaluation
