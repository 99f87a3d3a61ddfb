#pragma once

#include <cstdint>

namespace etch::detail {

/// How a fused kernel's output combines the values that share its position.
enum class Reducer : std::uint8_t { none, sum, max, min };

}  // namespace etch::detail
