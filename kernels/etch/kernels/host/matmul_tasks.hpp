// How threads share out a matmul.
#pragma once

#include <etch/kernels/matmul_shape.hpp>

namespace etch::detail::host {

struct MatmulTasks {
  static constexpr Index most_rows = 1536;    // that share one packing of the right matrix
  static constexpr Index most_columns = 256;  // which are packed into the second-level cache
  static constexpr Index most_deep_result = Index{64} * 1024;

  Index rows;  // of each task's block of the result
  Index columns;
  /// If so, each thread instead takes a part of the depth, for the whole result.
  bool are_deep = false;

  /// The cut for which the busiest thread is estimated to have the least to do.
  static MatmulTasks of(const MatmulShape& shape, int threads, Index widest);
};

}  // namespace etch::detail::host
