#include <etch/kernels/host/packed_matmul.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/scratch.hpp>

namespace etch::detail::host {
namespace {

constexpr Index row_block = 96;

/// Up to this size, the matrix stays in each core's second-level cache from product to product.
constexpr Index cached_bytes = Index{384} << 10;

struct Tables {
  Index* a_rows;
  Index* c_rows;
  Index* a_depth;

  Tables(Scratch& scratch, Index depth)
      : a_rows(scratch.take<Index>(row_block)),
        c_rows(scratch.take<Index>(row_block)),
        a_depth(scratch.take<Index>(depth)) {}
};

template <class T>
Panels<T> panels_of(const MatmulShape& shape, const T* packed) {
  return multiplier<T>().panels(const_cast<T*>(packed), shape.depth, shape.columns);
}

}  // namespace

template <class T>
Index PackedMatmul<T>::packed_size() const {
  return panels_of<T>(shape, nullptr).size();
}

template <class T>
void PackedMatmul<T>::pack(const T* b, T* packed, int threads) const {
  const Panels<T> panels = panels_of(shape, packed);
  parallel_for(threads_for_elements(threads, panels.size()), ceil_div(shape.columns, widest_panel),
               [&](Index begin, Index end, int) {
                 const Index first = begin * widest_panel;
                 panels.slice(first, std::min(end * widest_panel, shape.columns) - first)
                     .pack(0, shape.depth, b + first * shape.b.column,
                           {shape.b.row, shape.b.column});
               });
}

template <class T>
Index PackedMatmul<T>::scratch_bytes(int threads) const {
  return threads * bytes_of<Tables>(shape.depth);
}

/// Where each thread can hold the whole matrix, they share out the rows, as the loops before and
/// after do. A row then stays in one core's cache.
template <class T>
void PackedMatmul<T>::run(const T* a, const T* packed, T* c, const Workspace& workspace,
                          const Epilogue& epilogue) const {
  if (shape.rows * shape.columns == 0) return;
  const Multiplier<T> kernel = multiplier<T>();
  const Panels<T> panels = panels_of(shape, packed);
  const Index bytes = panels.size() * Index{sizeof(T)};
  const int threads = bytes > cached_bytes
                          ? workspace.threads
                          : threads_for_products(workspace.threads,
                                                 static_cast<double>(shape.rows * panels.size()));
  const Index row_parts =
      std::clamp<Index>(shape.rows / (bytes > cached_bytes ? row_block : 4), 1, threads);
  const Index column_step = round_up(ceil_div(shape.columns, threads / row_parts), widest_panel);
  const Index column_parts = ceil_div(shape.columns, column_step);
  parallel_for(threads, row_parts * column_parts, [&](Index begin, Index end, int worker) {
    const auto tables = layout_for<Tables>(worker, workspace, shape.depth);
    fill_multiples(tables.a_rows, std::min(row_block, shape.rows), shape.a.row);
    fill_multiples(tables.c_rows, std::min(row_block, shape.rows), shape.columns);
    fill_multiples(tables.a_depth, shape.depth, shape.a.column);
    for (Index task = begin; task < end; ++task) {
      const Index column = task % column_parts * column_step;
      const Index columns = std::min(column_step, shape.columns - column);
      const Index last = shape.rows * (task / column_parts + 1) / row_parts;
      for (Index row = shape.rows * (task / column_parts) / row_parts; row < last;
           row += row_block) {
        const Index rows = std::min(row_block, last - row);
        kernel.multiply({rows, a + row * shape.a.row, tables.a_rows, tables.a_depth,
                         panels.slice(column, columns), c + row * shape.columns + column,
                         tables.c_rows, false});
        epilogue(row, rows, column, columns);
      }
    }
  });
}

template struct PackedMatmul<float>;
template struct PackedMatmul<double>;

}  // namespace etch::detail::host
