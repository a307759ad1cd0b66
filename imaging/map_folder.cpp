#include "imaging/map_folder.hpp"

#include <fmt/format.h>
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "imaging/resample.hpp"
#include "imaging/studies/image.hpp"
#include "support/files.hpp"

namespace vqood {

namespace fs = std::filesystem;

namespace {

void write_map(std::vector<float> voxels, const CaseInfo& info, const Extent& extent,
               const fs::path& path) {
  omp_set_num_threads(1);  // The other cores are scoring.
  Image map{{.extent = extent}, std::move(voxels)};
  // Arrays that have been cropped or resized since they were prepared no longer lie on their grid.
  if (info.provenance && info.provenance->grid.extent == extent) {
    map.grid = info.provenance->grid;
    map = resample(map, info.provenance->t2w_grid);
  } else if (info.spacing) {
    std::ranges::reverse_copy(*info.spacing, map.grid.spacing.begin());
  }
  write_image(map, path);
}

}  // namespace

MapFolder::MapFolder(fs::path destination, int threads)
    : destination_(std::move(destination)),
      temporary_(fmt::format("{}.{}.partial", destination_.string(), ::getpid())),
      threads_(threads) {
  fs::remove_all(temporary_);  // A killed process may have had this one's number.
}

MapFolder::~MapFolder() {
  under_way_.clear();
  std::error_code ignored;
  fs::remove_all(temporary_, ignored);
}

void MapFolder::add(const Case& scan, std::vector<float> heatmap, std::vector<float> uncertainty) {
  wait_until(2 * (threads_ - 1));
  const std::string name = names_.next(scan.info.id);
  const auto start = [&](std::vector<float>& map, const char* ending) {
    under_way_.push_back(std::async(std::launch::async, write_map, std::move(map), scan.info,
                                    scan.extent, temporary_ / (name + ending)));
  };
  start(heatmap, "_heatmap.nii.gz");
  start(uncertainty, "_uncertainty.nii.gz");
}

void MapFolder::commit() {
  wait_until(0);
  set_aside(destination_);
  if (fs::exists(temporary_)) fs::rename(temporary_, destination_);
}

void MapFolder::wait_until(int under_way) {
  for (; std::ssize(under_way_) > under_way; under_way_.pop_front()) under_way_.front().get();
}

}  // namespace vqood
