#include <etch/kernels/cuda/axis.hpp>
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

/// The scratch holds the indices without negative ones, their terms, and what `scatter` needs.
struct SpreadParts {
  Lookup lookup;
  Index terms;  // these two are offsets
  Index rest;

  SpreadParts(const TappedRows& s, DType type)
      : lookup{{1, s.rows, 1}, s.images * s.taps * s.points, s.width},
        terms(round_up(lookup.picks * Index{sizeof(Index)}, 256)),
        rest(terms + round_up(lookup.picks * s.width * size_of(type), 256)) {}
};

Index spread_scratch_bytes(const TappedRows& shape, DType type) {
  const SpreadParts parts(shape, type);
  return parts.rest + scatter_scratch_bytes(parts.lookup);
}

template <class T>
void spread_rows(const Context& context, const TappedRows& shape, const T* values,
                 const Index* indices, const T* weights, T* table, std::byte* scratch) {
  if (shape.width == 0) return;
  const SpreadParts parts(shape, dtype_of<T>);
  const TappedRows s = shape;
  auto* const rows = reinterpret_cast<Index*>(scratch);
  auto* const terms = reinterpret_cast<T*>(scratch + parts.terms);
  for_each_cell(
      context, {s.images, s.taps, s.points, s.width},
      [=] __device__(Index image, Index tap, Index point, Index column) {
        const Index at = s.place(image, tap, point);
        const bool is_skipped = indices[at] < 0;
        if (column == 0)
          rows[at] = is_skipped ? at % s.rows : indices[at];  // so that no row gets all the zeros
        terms[at * s.width + column] =
            is_skipped ? T{} : values[(image * s.points + point) * s.width + column] * weights[at];
      });
  scatter(context, dtype_of<T>, parts.lookup, true, terms, rows, table, scratch + parts.rest);
}

template void spread_rows(const Context&, const TappedRows&, const float*, const Index*,
                          const float*, float*, std::byte*);
template void spread_rows(const Context&, const TappedRows&, const double*, const Index*,
                          const double*, double*, std::byte*);
template struct WeightedRows<float>;
template struct WeightedRows<double>;

}  // namespace etch::detail::cuda
