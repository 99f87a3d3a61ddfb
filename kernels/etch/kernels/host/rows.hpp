// Looking up whole rows of a row-major table. The indices are in range.
#pragma once

#include <cstddef>
#include <etch/kernels/axis_map.hpp>

namespace etch::detail::host {

struct RowLookup {
  Index rows = 0;  // of the table
  Index width = 0;
  Index picks = 0;
};

/// The width is in bytes, so this serves every element type.
void take_rows(const RowLookup& shape, const std::byte* table, const std::int64_t* indices,
               std::byte* output, int threads);

/// For float and double: adds each point's `values`, times each tap's weight, at that tap's index
/// in a table of zeros. It skips negative indices. With one tap and no `weights`, it is the
/// transpose of `take_rows`.
template <class T>
void add_rows(const TappedRows& shape, const T* values, const std::int64_t* indices,
              const T* weights, T* table, int threads);

}  // namespace etch::detail::host
