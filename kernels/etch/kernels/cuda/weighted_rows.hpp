// Weighted sums of a table's rows, and their transposes, as on the host.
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

Index spread_scratch_bytes(const TappedRows& shape, DType type);

template <class T>
void spread_rows(const Context& context, const TappedRows& shape, const T* values,
                 const Index* indices, const T* weights, T* table, std::byte* scratch);

}  // namespace etch::detail::cuda
