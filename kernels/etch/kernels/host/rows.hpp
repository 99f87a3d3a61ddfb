// Looking up whole rows of a row-major table, for float and double. The indices are in range.
#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail::host {

struct RowLookup {
  Index rows = 0;  // of the table
  Index width = 0;
  Index picks = 0;
};

template <class T>
struct Rows {
  static void take(const RowLookup& shape, const T* table, const std::int64_t* indices, T* output,
                   int threads);

  /// The transpose of `take`: adds each row of `values` at its index, in a table of zeros.
  static void add(const RowLookup& shape, const T* values, const std::int64_t* indices, T* table,
                  int threads);
};

}  // namespace etch::detail::host
