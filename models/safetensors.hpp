#pragma once

#include <filesystem>
#include <istream>
#include <map>
#include <string>

#include "engine/parameters.hpp"
#include "support/files.hpp"

namespace vqood {

using Metadata = std::map<std::string, std::string>;

/// The content of a safetensors file whose tensors are fp32.
struct TensorFile {
  StateDict tensors;
  Metadata metadata;
  /// Those that may outgrow the header. Each is stored as a tensor of bytes, named `text.NAME`.
  std::map<std::string, std::string> texts;
};

/// Passes over PyTorch's `num_batches_tracked` counters.
TensorFile read_safetensors(const std::filesystem::path& path);
/// Fails with a clause, to follow the file's name.
TensorFile read_safetensors(std::istream& stream);
void write_safetensors(const TensorFile& content, PendingFile& file);

std::string checksum_of(const TensorFile& content);

}  // namespace vqood
