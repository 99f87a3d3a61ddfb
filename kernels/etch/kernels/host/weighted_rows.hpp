// Weighted sums of a table's rows, for float and double. A negative index names a row of zeros.
#pragma once

#include <etch/kernels/axis_map.hpp>

namespace etch::detail::host {

template <class T>
struct WeightedRows {
  TappedRows shape;
  const T* table;
  const Index* indices;

  /// From a weight for each index to `sums` [images, points, width].
  void weigh(const T* weights, T* sums, int threads) const;

  /// Its transpose, from such `values` to a product for each index.
  void dot(const T* values, T* products, int threads) const;
};

}  // namespace etch::detail::host
