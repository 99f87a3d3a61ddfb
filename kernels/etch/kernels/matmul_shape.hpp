#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail {

/// A batch of products of `rows` by `depth` and `depth` by `columns` matrices. The result is
/// row-major. The operands have any strides, in elements, and 0 where they are broadcast.
struct MatmulShape {
  struct Operand {
    Index row = 0;
    Index column = 0;
    Index batch[max_rank] = {};
  };

  Index rows = 0;
  Index depth = 0;
  Index columns = 0;
  int batch_rank = 0;
  Index batch[max_rank] = {};
  Operand a;
  Operand b;

  [[nodiscard]] constexpr Index matrices() const {
    Index count = 1;
    for (int axis = 0; axis < batch_rank; ++axis) count *= batch[axis];
    return count;
  }

  [[nodiscard]] constexpr double multiply_adds() const {
    return static_cast<double>(matrices() * rows * columns) * static_cast<double>(depth);
  }

  /// Where `operand`'s share of one product begins.
  [[nodiscard]] constexpr Index offset(const Operand& operand, Index matrix) const {
    Index result = 0;
    for (int axis = batch_rank - 1; axis >= 0; --axis) {
      result += matrix % batch[axis] * operand.batch[axis];
      matrix /= batch[axis];
    }
    return result;
  }
};

}  // namespace etch::detail
