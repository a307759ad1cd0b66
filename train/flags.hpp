#pragma once

#include "train/training.hpp"

namespace vqood {

/// The flags of all programs that train: the recipe, the task, --detector, --seed and the device.
void add_training_flags(CLI::App& app, TrainingOptions& options);

/// Unlike CLI::Range, it refuses NaN.
std::string from_zero_to_a_million(const std::string& text);

/// Makes a wrong command line of the failure of `check`.
void check_flag(const std::string& flag, const std::function<void()>& check);

}  // namespace vqood
