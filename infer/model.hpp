#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/task.hpp"
#include "infer/verdict/calibration.hpp"
#include "methods/method.hpp"
#include "models/safetensors.hpp"

namespace vqood {

/// All that scoring needs, and all that a model file holds.
struct Model {
  const Method* method = nullptr;
  Task task;
  std::vector<Detector> detectors;  ///< One for each of the method's; likewise the autoencoder.
  std::optional<Autoencoder> autoencoder;
  std::optional<Calibration> calibration;
  /// The checksums of the training cases' images, so that none of them is taken to calibrate.
  std::set<std::string> trained_on;
};

/// Its parameters are all 0. The method must outlive it.
Model make_model(const Method& method, const Recipe& recipe, const Task& task, Device& device);

/// Fails with a clause that says how, if the detector does not fit the task.
void require_fit(const Detector& detector, const Task& task);

Model load_model(const std::filesystem::path& path, Device& device);
void save_model(const Model& model, PendingFile& file, Metadata added = {});

/// The first detector of a model file, with its task; or bare weights, which record none.
struct SavedDetector {
  Detector detector;
  std::optional<Task> task;
  std::set<std::string> trained_on;
};

SavedDetector load_detector(const std::filesystem::path& path, Device& device);

}  // namespace vqood
