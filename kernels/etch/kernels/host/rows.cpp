#include <algorithm>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/rows.hpp>

namespace etch::detail::host {

void take_rows(const RowLookup& shape, const std::byte* table, const std::int64_t* indices,
               std::byte* output, int threads) {
  const Index width = shape.width;
  parallel_for(threads_for_elements(threads, shape.picks * width / 4), shape.picks,
               [&](Index begin, Index end, int) {
                 for (Index p = begin; p < end; ++p) {
                   std::copy_n(table + indices[p] * width, width, output + p * width);
                 }
               });
}

/// Threads share out the table's rows, so each row is summed in the order of the picks.
template <class T>
void add_rows(const RowLookup& shape, const T* values, const std::int64_t* indices, T* table,
              int threads) {
  const Index width = shape.width;
  parallel_for(threads_for_elements(threads, (shape.picks + shape.rows) * width), shape.rows,
               [&](Index begin, Index end, int) {
                 std::fill(table + begin * width, table + end * width, T{});
                 for (Index p = 0; p < shape.picks; ++p) {
                   if (indices[p] < begin || indices[p] >= end) continue;
                   T* row = table + indices[p] * width;
#pragma omp simd
                   for (Index i = 0; i < width; ++i) row[i] += values[p * width + i];
                 }
               });
}

template void add_rows(const RowLookup&, const float*, const std::int64_t*, float*, int);
template void add_rows(const RowLookup&, const double*, const std::int64_t*, double*, int);

}  // namespace etch::detail::host
