#include "infer/model.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "data/limits.hpp"
#include "methods/registry.hpp"
#include "support/error.hpp"

namespace vqood {

namespace {

using Json = nlohmann::json;

constexpr const char* format_name = "vqood";
constexpr const char* format_version = "1";
// What the networks call themselves. In a file they have the names that their method gives them.
constexpr std::string_view detector_root = "detector";
constexpr std::string_view autoencoder_root = "vqvae";

Metadata describe(const Task& task) {
  Metadata metadata{{"format", format_name},
                    {"format_version", format_version},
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

const std::string& required_entry(const Metadata& metadata, const std::string& key) {
  require(metadata.contains(key), "its metadata lack `{}`", key);
  return metadata.at(key);
}

/// Nothing for a file that does not say that it is a model of ours.
std::optional<Task> recorded_task(const Metadata& metadata) {
  const auto entry = std::bind_front(required_entry, std::cref(metadata));
  if (!metadata.contains("format_version")) return std::nullopt;
  require(entry("format_version") == format_version,
          "its format is version {}, and this vqood reads version {}", entry("format_version"),
          format_version);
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
  TensorFile content = read_safetensors(path);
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

/// Takes the tensors under one name out of `state`, and gives them under another.
StateDict renamed(StateDict& state, std::string_view from, std::string_view to) {
  const std::string prefix = fmt::format("{}.", from);
  StateDict taken;
  for (auto next = state.lower_bound(prefix);
       next != state.end() && next->first.starts_with(prefix);) {
    auto tensor = state.extract(next++);
    tensor.key().replace(0, from.size(), to);
    taken.insert(std::move(tensor));
  }
  return taken;
}

template <class Network>
Network take_network(StateDict& state, const std::string& name, std::string_view root,
                     Device& device) {
  try {
    return {device, renamed(state, name, root)};
  } catch (const Error& error) {
    fail("in its {}, {}", name, error.what());
  }
}

void take_networks(StateDict& state, Model& model, Device& device) {
  const Method& method = *model.method;
  const auto require_kind = [&](bool fits, const std::string& name) {
    require(fits, "its {} is not of the kind that {} has", name, method.name);
  };
  for (const DetectorPlan& plan : method.detectors) {
    model.detectors.push_back(take_network<Detector>(state, plan.name, detector_root, device));
    require_fit(model.detectors.back(), model.task);
    const DetectorSize& size = model.detectors.back().size();
    require_kind((method.autoencoder || size.kind == plan.kind) &&
                     size.logits == model.detectors.front().size().logits,
                 plan.name);
  }
  if (!method.autoencoder) return;
  const std::string& name = method.autoencoder->name;
  model.autoencoder = take_network<Autoencoder>(state, name, autoencoder_root, device);
  require_kind(model.autoencoder->size().kind == method.autoencoder->kind, name);
  require(model.autoencoder->size().channels == model.task.input_channels(),
          "its two networks differ in their channels");
}

}  // namespace

Model make_model(const Method& method, const Recipe& recipe, const Task& task, Device& device) {
  Model model{&method, task};
  const int channels = task.input_channels();
  const int logits = task.classes == 2 ? 1 : task.classes;
  for (const DetectorPlan& plan : method.detectors) {
    model.detectors.emplace_back(device,
                                 DetectorSize{channels, logits, recipe.detector_width, plan.kind});
  }
  if (method.autoencoder) {
    model.autoencoder.emplace(device,
                              AutoencoderSize{channels, recipe.autoencoder_width, recipe.codes,
                                              recipe.code_dimension, method.autoencoder->kind});
  }
  return model;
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
  return read_and(path, [&](TensorFile& content) {
    const std::optional<Task> task = recorded_task(content.metadata);
    require(task.has_value(), "it holds bare weights, without a model's metadata");
    Model model{.method = &find_method(required_entry(content.metadata, "method")),
                .task = *task,
                .calibration = Calibration::load(content.tensors),
                .trained_on = recorded_cases(content.metadata)};
    take_networks(content.tensors, model, device);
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

void save_model(const Model& model, PendingFile& file, Metadata added) {
  const Method& method = *model.method;
  TensorFile content{.metadata = describe(model.task)};
  const auto add = [&](StateDict state, std::string_view root, const std::string& name) {
    content.tensors.merge(renamed(state, root, name));
  };
  for (std::size_t i = 0; i < model.detectors.size(); ++i) {
    add(model.detectors[i].parameters().save(), detector_root, method.detectors[i].name);
  }
  if (model.autoencoder) {
    add(model.autoencoder->parameters().save(), autoencoder_root, method.autoencoder.value().name);
  }
  content.metadata.merge(added);
  content.metadata["method"] = method.name;
  if (model.calibration) content.tensors.merge(model.calibration->save());
  content.metadata["trained_on"] = Json(model.trained_on).dump();
  write_safetensors(content, file);
}

}  // namespace vqood
