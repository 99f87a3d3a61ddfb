#pragma once

#include "common/dataset.hpp"

/// Draws the first images as a PNG, each above its prediction: green if right, or red with the true
/// class beneath. Classes show as numbers unless they are Fashion-MNIST's.
void write_predictions(const std::string& path, const Dataset& data,
                       std::span<const std::int64_t> predictions, bool fashion);
