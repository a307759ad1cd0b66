#include "infer/reading_sums.hpp"

#include <numeric>

#include "infer/maps.hpp"

namespace vqood {

ReadingSums::ReadingSums(const DetectionProgram& source, const Case& scan, int classes,
                         std::vector<float>& uncertainty)
    : source_(&source), scan_(&scan), uncertainty_(&uncertainty) {
  const std::size_t voters = source.reading.votes.size();
  if (voters > 1) pairs_.assign(voters * (voters - 1) / 2, Dice(classes));
}

void ReadingSums::add(int first, int count) {
  slices_ += count;
  const Reading& reading = source_->reading;
  if (reading.strangeness) {
    const std::vector<float> values = source_->program.read(reading.strangeness);
    strangeness_ = std::accumulate(values.begin(), values.begin() + count, strangeness_);
  }
  if (reading.uncertainty.mask && !uncertainty_->empty()) {
    std::vector<int> slices(count);
    std::iota(slices.begin(), slices.end(), first);
    MapCanvas(*scan_).draw(reading.uncertainty, source_->program, slices, *uncertainty_);
  }
  add_votes(count);
}

void ReadingSums::add_votes(int count) {
  const int batch = source_->shape().n;
  std::vector<std::vector<std::int32_t>> earlier;
  auto pair = pairs_.begin();
  for (const Tensor vote : source_->reading.votes) {
    std::vector<std::int32_t> classes = source_->program.read<std::int32_t>(vote);
    for (const auto& other : earlier) (pair++)->add(classes, slices_of(other, batch, 0, count));
    earlier.push_back(std::move(classes));
  }
}

std::optional<float> ReadingSums::disagreement() const {
  if (pairs_.empty()) return std::nullopt;
  double sum = 0;
  for (const Dice& pair : pairs_) sum += pair.value();
  return 1 - sum / static_cast<double>(pairs_.size());
}

}  // namespace vqood
