// Weighted sums of a table's rows, and their transpose, as in host/weighted_rows.hpp.
#pragma once

#include <etch/kernels/axis_map.hpp>
#include <etch/kernels/cuda/context.hpp>

namespace etch::detail::cuda {

template <class T>
struct WeightedRows {
  TappedRows shape;
  const T* table;
  const Index* indices;

  void weigh(const Context& context, const T* weights, T* sums) const;
  void dot(const Context& context, const T* values, T* products) const;
};

}  // namespace etch::detail::cuda
