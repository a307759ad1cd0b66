#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "engine/parameters.hpp"
#include "support/files.hpp"

namespace vqood {

/// The content of a safetensors file whose tensors are fp32.
struct TensorFile {
  StateDict tensors;
  std::map<std::string, std::string> metadata;
};

/// Passes over PyTorch's `num_batches_tracked` counters.
TensorFile read_safetensors(const std::filesystem::path& path);
void write_safetensors(const TensorFile& content, PendingFile& file);

}  // namespace vqood
