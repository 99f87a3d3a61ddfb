// Looking up whole rows of a row-major table. The indices are in range.
#pragma once

#include <cstddef>
#include <etch/kernels/config.hpp>

namespace etch::detail::host {

struct RowLookup {
  Index rows = 0;  // of the table
  Index width = 0;
  Index picks = 0;
};

/// The width is in bytes, so this serves every element type.
void take_rows(const RowLookup& shape, const std::byte* table, const std::int64_t* indices,
               std::byte* output, int threads);

/// Its transpose, for float and double: adds each row of `values` at its index, in a table of
/// zeros.
template <class T>
void add_rows(const RowLookup& shape, const T* values, const std::int64_t* indices, T* table,
              int threads);

}  // namespace etch::detail::host
