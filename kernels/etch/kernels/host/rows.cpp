#include <algorithm>
#include <etch/kernels/host/add.hpp>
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

/// Threads share out the table's rows, so each row is summed in the order of the picks. Each share
/// looks at all of those.
template <class T>
void add_rows(const RowLookup& shape, const T* values, const std::int64_t* indices, T* table,
              int threads) {
  const Index width = shape.width;
  threads = threads_for_elements(threads, (shape.picks + shape.rows) * width);
  const Index shares = std::min(shape.rows, threads * std::clamp<Index>(width / 64, 1, 8));
  parallel_for(threads, shares, [&](Index first, Index last, int) {
    const Index begin = shape.rows * first / shares;
    const Index end = shape.rows * last / shares;
    std::fill(table + begin * width, table + end * width, T{});
    const auto add = clones<Addition<T>, Addition<T>>.active();
    for (Index p = 0; p < shape.picks; ++p) {
      if (indices[p] >= begin && indices[p] < end)
        add({table + indices[p] * width, values + p * width, width});
    }
  });
}

template void add_rows(const RowLookup&, const float*, const std::int64_t*, float*, int);
template void add_rows(const RowLookup&, const double*, const std::int64_t*, double*, int);

}  // namespace etch::detail::host
