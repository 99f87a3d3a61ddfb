#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/weighted_rows.hpp>

namespace etch::detail::cuda {

template <class T>
ETCH_DEVICE T element_of(const WeightedRows<T>& rows, Index row, Index column) {
  return row < 0 ? T{} : rows.table[row * rows.shape.width + column];
}

template <class T>
void WeightedRows<T>::weigh(const Context& context, const T* weights, T* sums) const {
  const WeightedRows rows = *this;
  const TappedRows s = shape;
  for_each_cell(context, {s.images, s.points, s.width},
                [=] __device__(Index image, Index point, Index column) {
                  T sum = 0;
#pragma unroll 1
                  for (Index tap = 0; tap < s.taps; ++tap) {
                    const Index at = s.place(image, tap, point);
                    sum += element_of(rows, rows.indices[at], column) * weights[at];
                  }
                  sums[(image * s.points + point) * s.width + column] = sum;
                });
}

template <class T>
void WeightedRows<T>::dot(const Context& context, const T* values, T* products) const {
  const WeightedRows rows = *this;
  const TappedRows s = shape;
  for_each_cell(context, {s.images, s.points, s.taps},
                [=] __device__(Index image, Index point, Index tap) {
                  const Index at = s.place(image, tap, point);
                  const Index row = rows.indices[at];
                  const T* own = values + (image * s.points + point) * s.width;
                  T sum = 0;
#pragma unroll 1
                  for (Index column = 0; column < s.width; ++column)
                    sum += element_of(rows, row, column) * own[column];
                  products[at] = sum;
                });
}

template struct WeightedRows<float>;
template struct WeightedRows<double>;

}  // namespace etch::detail::cuda
