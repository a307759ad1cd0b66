#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "data/task.hpp"
#include "infer/verdict/calibration.hpp"
#include "models/detector.hpp"
#include "models/vqvae.hpp"
#include "support/files.hpp"

namespace vqood {

/// All that scoring needs, and all that a model file holds.
struct Model {
  Task task;
  Detector detector;
  VqVae vqvae;
  std::optional<Calibration> calibration;
  /// The checksums of the training cases' images, so that none of them is taken to calibrate.
  std::set<std::string> trained_on;
};

/// The detector that fits a task.
DetectorSize detector_size(const Task& task, int width);
/// Fails with a clause that says how, if the detector does not fit the task.
void require_fit(const Detector& detector, const Task& task);

Model load_model(const std::filesystem::path& path, Device& device);
void save_model(const Model& model, PendingFile& file);

/// The detector of a model file, with its task; or bare weights, which record none.
struct SavedDetector {
  Detector detector;
  std::optional<Task> task;
  std::set<std::string> trained_on;
};

SavedDetector load_detector(const std::filesystem::path& path, Device& device);

}  // namespace vqood
