#pragma once

#include <etch/kernels/host/loop.hpp>

namespace etch::detail::host {

/// Pointwise work that a product runs on each finished block of its result, while that is in cache.
/// The result counts as one matrix whose columns are its last axis in memory.
struct Epilogue {
  const Loop* loop = nullptr;
  std::byte* const* data = nullptr;

  void operator()(Index row, Index rows, Index column, Index columns) const {
    if (loop != nullptr) loop->run_block(data, row, rows, column, columns);
  }
};

}  // namespace etch::detail::host
