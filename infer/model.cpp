#include "infer/model.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "data/limits.hpp"
#include "models/safetensors.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

using Json = nlohmann::json;
using Metadata = std::map<std::string, std::string>;

constexpr const char* format_name = "vqood";
constexpr const char* format_version = "1";
constexpr const char* method_name = "vqood";

Metadata describe(const Task& task) {
  Metadata metadata{{"format", format_name},
                    {"format_version", format_version},
                    {"method", method_name},
                    {"task", task.kind == TaskKind::lesion ? "lesion" : "segmentation"},
                    {"channels", Json(task.channels).dump()},
                    {"target", task.target},
                    {"classes", Json(task.classes).dump()}};
  if (!task.dwi_recipe.empty()) metadata["dwi_recipe"] = task.dwi_recipe;
  if (task.in_plane_spacing) metadata["in_plane_spacing"] = Json(*task.in_plane_spacing).dump();
  if (task.slice_spacing) metadata["slice_spacing"] = Json(*task.slice_spacing).dump();
  if (const auto& size = task.extent) {
    metadata["case_size"] = Json{size->slices, size->height, size->width}.dump();
  }
  metadata["registration"] = Json(task.registration).dump();
  return metadata;
}

/// How the training cases were prepared. Any of it may be missing.
void read_preparation(const Metadata& metadata, Task& task) {
  const auto read = [&]<class Value>(const char* key, std::optional<Value>& value) {
    if (metadata.contains(key)) value = Json::parse(metadata.at(key)).get<Value>();
  };
  std::optional<std::array<int, 3>> size;
  std::optional<bool> registration;
  read("in_plane_spacing", task.in_plane_spacing);
  read("slice_spacing", task.slice_spacing);
  read("case_size", size);
  read("registration", registration);
  if (metadata.contains("dwi_recipe")) task.dwi_recipe = metadata.at("dwi_recipe");
  task.registration = registration.value_or(true);
  const auto [down, across] = task.in_plane_spacing.value_or(std::array{1.0, 1.0});
  require(std::min({task.slice_spacing.value_or(1), down, across}) > 0,
          "its spacing is not above 0");
  if (!size) return;
  task.extent = Extent{(*size)[0], (*size)[1], (*size)[2]};
  require(std::ranges::min(*size) > 0 &&
              std::cmp_less_equal(std::ranges::max(*size), limits::image_side) &&
              task.extent->voxels() <= limits::case_voxels,
          "its `case_size` is past the limits of a case");
}

/// Nothing for a file that does not say that it is a model of ours.
std::optional<Task> recorded_task(const Metadata& metadata) {
  const auto entry = [&](const std::string& key) -> const std::string& {
    require(metadata.contains(key), "its metadata lack `{}`", key);
    return metadata.at(key);
  };
  if (!metadata.contains("format_version")) return std::nullopt;
  require(entry("format_version") == format_version,
          "its format is version {}, and this vqood reads version {}", entry("format_version"),
          format_version);
  require(entry("method") == method_name, "its method, {}, is unknown", entry("method"));
  require(entry("task") == "lesion" || entry("task") == "segmentation", "its task, {}, is unknown",
          entry("task"));
  Task task{.kind = entry("task") == "lesion" ? TaskKind::lesion : TaskKind::segmentation,
            .channels = Json::parse(entry("channels")),
            .target = entry("target"),
            .classes = Json::parse(entry("classes"))};
  require(!task.channels.empty(), "it names no channel");
  read_preparation(metadata, task);
  return task;
}

std::set<std::string> recorded_cases(const Metadata& metadata) {
  if (!metadata.contains("trained_on")) return {};
  return Json::parse(metadata.at("trained_on"));
}

/// Calls `interpret` on the file's content, and completes the clause with which it may fail.
auto read_and(const std::filesystem::path& path, const auto& interpret) {
  const TensorFile content = read_safetensors(path);
  const auto unusable = [&](const std::exception& cause) {
    return Error(fmt::format(
        "{}: this model cannot be used: {}. Mend it, or use one that this vqood-train wrote.",
        path.string(), cause.what()));
  };
  try {
    return interpret(content);
  } catch (const Json::exception& error) {
    throw unusable(error);
  } catch (const Error& error) {
    throw unusable(error);
  }
}

}  // namespace

DetectorSize detector_size(const Task& task, int width) {
  return {task.input_channels(), task.classes == 2 ? 1 : task.classes, width};
}

void require_fit(const Detector& detector, const Task& task) {
  const DetectorSize& size = detector.size();
  require(size.inputs == task.input_channels(),
          "the detector takes {} channels, where the task has {}", size.inputs,
          task.input_channels());
  require(std::max(size.logits, 2) == task.classes,
          "the detector knows {} classes, where the task has {}", std::max(size.logits, 2),
          task.classes);
}

Model load_model(const std::filesystem::path& path, Device& device) {
  return read_and(path, [&](const TensorFile& content) {
    const std::optional<Task> task = recorded_task(content.metadata);
    require(task.has_value(), "it holds bare weights, without a model's metadata");
    Model model{*task, Detector(device, content.tensors), VqVae(device, content.tensors),
                Calibration::load(content.tensors), recorded_cases(content.metadata)};
    require_fit(model.detector, model.task);
    require(model.vqvae.size().channels == task->input_channels(),
            "its two networks differ in their channels");
    return model;
  });
}

SavedDetector load_detector(const std::filesystem::path& path, Device& device) {
  return read_and(path, [&](const TensorFile& content) {
    require(!content.tensors.contains("head.weight"),
            "the names of its tensors must start with `detector.`");
    return SavedDetector{Detector(device, content.tensors), recorded_task(content.metadata),
                         recorded_cases(content.metadata)};
  });
}

void save_model(const Model& model, PendingFile& file) {
  TensorFile content{model.detector.parameters().save(), describe(model.task)};
  content.tensors.merge(model.vqvae.parameters().save());
  if (model.calibration) content.tensors.merge(model.calibration->save());
  content.metadata["trained_on"] = Json(model.trained_on).dump();
  write_safetensors(content, file);
}

}  // namespace vqood
