#pragma once

#include <filesystem>

#include "engine/compute.hpp"
#include "imaging/find_gland.hpp"

namespace vqood {

/// A model that was trained with --target gland. It is to be called on the thread that opened the
/// device.
Segmenter open_segmenter(const std::filesystem::path& path, const Compute& compute);

}  // namespace vqood
