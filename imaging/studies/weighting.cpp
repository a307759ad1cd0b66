#include "imaging/studies/weighting.hpp"

#include <algorithm>
#include <cmath>

#include "imaging/studies/text.hpp"
#include "support/error.hpp"

namespace vqood {

std::optional<float> as_b_value(double stated) {
  if (stated >= 0 && stated <= 50'000) return static_cast<float>(std::round(stated));
  return {};
}

std::vector<float> merge_b_values(std::vector<float>& b_values) {
  std::vector<float> sorted = b_values;
  std::ranges::sort(sorted);
  std::vector<float> highest;
  std::vector<float> medians;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::upper_bound(first, sorted.end(), *first * 1.02F);
    medians.push_back(first[(end - first) / 2]);
    highest.push_back(end[-1]);
    first = end;
  }
  for (float& b : b_values) b = medians[std::ranges::lower_bound(highest, b) - highest.begin()];
  return medians;
}

std::vector<float> parse_b_values(std::string_view text, std::string_view name) {
  require(text.size() < 100'000, "{} is too long for a list of b-values.", name);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<float> b_values;
  for (const std::string_view piece : pieces(text, " \t\r\n,;")) {
    const std::optional<float> b = as_b_value(to_number(piece).value_or(-1));
    require(b.has_value(), "{}: its entry {} is no b-value.", name, b_values.size() + 1);
    b_values.push_back(*b);
  }
  return b_values;
}

Image geometric_mean(std::vector<Image> images) {
  Image& mean = images.front();
  if (images.size() == 1) return std::move(mean);
  for (std::size_t i = 0; i < mean.voxels.size(); ++i) {
    double sum = 0;
    for (const Image& image : images) sum += std::log(std::max(image.voxels[i], 0.0F));
    mean.voxels[i] = static_cast<float>(std::exp(sum / static_cast<double>(images.size())));
  }
  return std::move(mean);
}

}  // namespace vqood
