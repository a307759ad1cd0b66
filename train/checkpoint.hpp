#pragma once

#include <istream>
#include <map>
#include <string>

#include "engine/device.hpp"
#include "models/safetensors.hpp"

namespace vqood {

/// What decides a run's result, under the names that the user knows: "--seed", say.
using Settings = std::map<std::string, std::string>;

/// As one line of JSON.
std::string to_text(const Settings& settings);

/// The content of a checkpoint file.
struct Checkpoint {
  Settings settings;
  Tuning tuning;
  std::string log;
  std::size_t finished_stages = 0;
  /// What State has put there: the finished stages' parameters, and all of the stage under way.
  TensorFile state;
};

/// Fails with a clause that says what is wrong. Its tensors take no more memory than the stream
/// has bytes.
Checkpoint read_checkpoint(std::istream& stream);
void write_checkpoint(Checkpoint checkpoint, PendingFile& file);

}  // namespace vqood
