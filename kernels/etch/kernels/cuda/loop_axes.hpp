// A loop's axes as a device walks them.
#pragma once

#include <etch/kernels/loop_shape.hpp>

namespace etch::detail::cuda {

struct LoopAxis {
  Index size = 1;
  bool is_reduced = false;
  Index strides[max_staged_operands] = {};  // in elements
};

/// The axes of more than one cell, merged where they can be, from the innermost in memory. There is
/// at least one.
struct LoopAxes {
  int rank = 0;
  LoopAxis list[max_rank];
  /// The operand whose order that is: one with the most elements.
  std::size_t lead = 0;

  explicit LoopAxes(const LoopShape& shape);

  [[nodiscard]] std::span<LoopAxis> all() { return {list, static_cast<std::size_t>(rank)}; }
  [[nodiscard]] std::span<const LoopAxis> all() const {
    return {list, static_cast<std::size_t>(rank)};
  }
};

}  // namespace etch::detail::cuda
