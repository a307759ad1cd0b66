#include "evaluation/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "evaluation/output.hpp"

namespace vqood::evaluation {

namespace {

constexpr double plot_width = 500;
constexpr double top_margin = 52;
constexpr double bottom_margin = 64;

/// Generous, since the viewer chooses the font.
double text_width(std::string_view text) {
  return 7.6 * static_cast<double>(text.size());
}

std::string text(Point at, std::string_view words, std::string_view attributes = "") {
  std::string escaped;
  for (const char c : printable(words)) {
    escaped += c == '<' || c == '>' || c == '&' ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", at.x, at.y, attributes, escaped);
}

std::string stroke(std::string_view path, const Pen& pen) {
  return fmt::format("<path d='{}' fill='none' stroke='{}' stroke-width='{}'{}/>\n", path,
                     pen.colour, pen.width, pen.dashed ? " stroke-dasharray='6 4'" : "");
}

double left_margin(const Axis& y) {
  double widest = 0;
  for (const auto& [value, name] : y.ticks) widest = std::max(widest, text_width(name));
  return std::max(76.0, widest + 24);
}

}  // namespace

Axis Axis::around(std::string label, double low, double high) {
  const double size = std::max(std::abs(low), std::abs(high));
  if (high - low <= 1e-5 * size || high - low < 1e-100) {
    const double margin = size > 1e-90 ? size / 10 : 1;
    low -= margin;
    high += margin;
  }
  const double rough = high / 5 - low / 5;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1}) {
    if (1.5 * factor * power >= rough) step = factor * power;
  }
  const double first = std::floor(low / step + 1e-9);
  const double last = std::ceil(high / step - 1e-9);
  Axis axis{std::move(label), first * step, last * step};
  for (int i = 0; first + i <= last; ++i) {
    const double value = (first + i) * step;
    axis.ticks.emplace_back(value, fmt::format("{:.7g}", value));
  }
  return axis;
}

Pen Pen::numbered(std::size_t number) {
  // Okabe and Ito's palette, less its yellow.
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                               "#e69f00", "#56b4e9", "#000000"};
  return {colours[number % colours.size()], number / colours.size() % 2 == 1};
}

Chart::Chart(std::string_view title, Axis x, Axis y, double height)
    : x_(std::move(x)),
      y_(std::move(y)),
      left_(left_margin(y_)),
      height_(height),
      right_(left_ + std::max(plot_width + 32, 1.25 * text_width(title))) {
  const Pen grid{.colour = "#e5e7eb", .width = 1};
  const double bottom = top_margin + height_;
  body_ = text({left_, 32}, title, "font-size='16' font-weight='600' fill='#111827'");
  for (const auto& [value, name] : x_.ticks) {
    line({{value, y_.low}, {value, y_.high}}, grid);
    body_ += text({place({value, 0}).x, bottom + 20}, name, "text-anchor='middle'");
  }
  for (const auto& [value, name] : y_.ticks) {
    line({{x_.low, value}, {x_.high, value}}, grid);
    body_ += text({left_ - 10, place({0, value}).y + 4}, name, "text-anchor='end'");
  }
  body_ += text({left_ + plot_width / 2, bottom + 44}, x_.label, "text-anchor='middle'");
  body_ += text({-top_margin - height_ / 2, 22}, y_.label,
                "text-anchor='middle' transform='rotate(-90)'");
}

void Chart::line(const Curve& points, const Pen& pen) {
  if (!points.empty()) body_ += stroke(path(points), pen);
}

void Chart::dots(const Curve& points, const Pen& pen, double radius, double opacity) {
  body_ += fmt::format("<g fill='{}' fill-opacity='{}'>", pen.colour, opacity);
  for (const Point& point : points) {
    const Point at = place(point);
    body_ += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='{}'/>", at.x, at.y, radius);
  }
  body_ += "</g>\n";
}

void Chart::area(const Curve& outline, const Pen& pen) {
  if (outline.empty()) return;
  body_ +=
      fmt::format("<path d='{}Z' fill='{}' fill-opacity='0.13'/>\n", path(outline), pen.colour);
}

void Chart::legend(std::string_view name, const Pen& pen) {
  const double x = left_ + plot_width + 24;
  body_ += stroke(fmt::format("M{} {}h26", x, legend_y()), pen);
  body_ += text({x + 34, legend_y() + 4}, name);
  right_ = std::max(right_, x + 44 + text_width(name));
  ++legend_entries_;
}

std::string Chart::svg(const std::vector<Chart>& panels, std::string_view otherwise) {
  std::string body = panels.empty() ? text({24, 36}, otherwise) : "";
  double width = panels.empty() ? 48 + text_width(otherwise) : 0;
  double height = panels.empty() ? 64 : 0;
  for (const Chart& panel : panels) {
    body += fmt::format("<g transform='translate(0 {})'>\n{}</g>\n", height, panel.body_);
    width = std::max(width, panel.right_);
    height += std::max(top_margin + panel.height_ + bottom_margin, panel.legend_y());
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1:.0f}' "
      "viewBox='0 0 {0:.0f} {1:.0f}' font-family='system-ui, sans-serif' font-size='13' "
      "fill='#374151' stroke-linejoin='round'>\n"
      "<rect width='100%' height='100%' fill='white'/>\n{2}</svg>\n",
      width, height, body);
}

Point Chart::place(Point point) const {
  return {left_ + plot_width * ((point.x - x_.low) / (x_.high - x_.low)),
          top_margin + height_ * ((y_.high - point.y) / (y_.high - y_.low))};
}

std::string Chart::path(const Curve& points) const {
  std::string path;
  for (const Point& point : points) {
    const Point at = place(point);
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', at.x, at.y);
  }
  return path;
}

double Chart::legend_y() const {
  return top_margin + 10 + 22 * legend_entries_;
}

}  // namespace vqood::evaluation
