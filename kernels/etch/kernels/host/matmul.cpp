#include <etch/kernels/host/matmul.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/scratch.hpp>

namespace etch::detail::host {
namespace {

constexpr Index row_block = 96;      // of the left matrix, kept in the second-level cache
constexpr Index column_block = 256;  // of the right matrix, packed into that cache
constexpr Index task_rows = 1536;    // that share one packing
constexpr Index row_multiple = 24;   // every tile's height divides it

template <class T>
struct Buffers {
  Index* a_rows;
  Index* a_depth;
  Index* c_rows;
  T* a;
  T* b;

  explicit Buffers(Scratch& scratch)
      : a_rows(scratch.take<Index>(row_block)),
        a_depth(scratch.take<Index>(depth_block)),
        c_rows(scratch.take<Index>(row_block)),
        a(scratch.take<T>((row_block + 16) * depth_block)),
        b(scratch.take<T>(depth_block * column_block)) {}
};

/// A block of one result.
struct Task {
  Index matrix;
  Index row;
  Index rows;
  Index column;
  Index columns;
};

/// Joins batch axes to the rows where one right matrix serves them all.
MatmulShape with_batch_in_rows(MatmulShape shape) {
  while (shape.batch_rank > 0) {
    const int axis = shape.batch_rank - 1;
    if (shape.batch[axis] != 1) {
      if (shape.b.batch[axis] != 0) break;
      if (shape.rows == 1) shape.a.row = shape.a.batch[axis];
      if (shape.a.batch[axis] != shape.rows * shape.a.row) break;
    }
    shape.rows *= shape.batch[--shape.batch_rank];
  }
  return shape;
}

template <class T>
void run_task(const MatmulShape& shape, const Task& task, const T* a, const T* b, T* c,
              const Buffers<T>& buffers, const Epilogue& epilogue) {
  const Multiplier<T> kernel = multiplier<T>();
  // A transposed left matrix has one cache line per step of depth, and these may all share a set.
  const bool copies_a = shape.a.column > 16 && task.columns > kernel.panel;
  const Strides a_strides{shape.a.row, shape.a.column};
  const Strides read = copies_a ? Strides{1, row_block + 16} : a_strides;
  const Index depth_step = even_block(shape.depth, depth_block);
  const Index row_step = even_block(task.rows, row_block, row_multiple);
  fill_multiples(buffers.a_rows, std::min(row_step, task.rows), read.row);
  fill_multiples(buffers.c_rows, std::min(row_step, task.rows), shape.columns);
  fill_multiples(buffers.a_depth, depth_step, read.column);
  a += shape.offset(shape.a, task.matrix);
  b += shape.offset(shape.b, task.matrix) + task.column * shape.b.column;

  for (Index k = 0; k == 0 || k < shape.depth; k += depth_step) {
    const Index depth = std::min(depth_step, shape.depth - k);
    const Panels<T> panels = kernel.panels(buffers.b, depth, task.columns);
    panels.pack(0, depth, b + k * shape.b.row, {shape.b.row, shape.b.column});
    for (Index row = task.row; row < task.row + task.rows; row += row_step) {
      const Index rows = std::min(row_step, task.row + task.rows - row);
      const T* block = a + row * shape.a.row + k * shape.a.column;
      if (copies_a) copy_matrix(buffers.a, read, block, a_strides, rows, depth, sizeof(T));
      const Index c_row = task.matrix * shape.rows + row;
      kernel.multiply({rows, copies_a ? buffers.a : block, buffers.a_rows, buffers.a_depth, panels,
                       c + c_row * shape.columns + task.column, buffers.c_rows, k > 0});
      if (k + depth == shape.depth) epilogue(c_row, rows, task.column, task.columns);
    }
  }
}

}  // namespace

template <class T>
Index Matmul<T>::scratch_bytes(int threads) {
  return threads * bytes_of<Buffers<T>>();
}

template <class T>
void Matmul<T>::run(const MatmulShape& given, const T* a, const T* b, T* c,
                    const Workspace& workspace, const Epilogue& epilogue) {
  const MatmulShape shape = with_batch_in_rows(given);
  const Index matrices = shape.matrices();
  if (matrices * shape.rows * shape.columns == 0) return;
  const int threads = threads_for_products(
      workspace.threads, static_cast<double>(matrices * shape.rows * shape.depth) *
                             static_cast<double>(round_up(shape.columns, column_multiple)));

  // Halve the longer side of a task until the threads have equal shares, or enough small ones.
  Index row_step = even_block(shape.rows, task_rows, row_multiple);
  Index column_step = even_block(shape.columns, column_block, widest_panel);
  const auto tasks = [&] {
    return matrices * ceil_div(shape.rows, row_step) * ceil_div(shape.columns, column_step);
  };
  while (tasks() % threads != 0 && tasks() < Index{6} * threads) {
    if (column_step > widest_panel && (column_step >= row_step || row_step == row_multiple)) {
      column_step = round_up(column_step / 2, widest_panel);
    } else if (row_step > row_multiple) {
      row_step = round_up(row_step / 2, row_multiple);
    } else {
      break;
    }
  }

  const Index row_tasks = ceil_div(shape.rows, row_step);
  const Index column_tasks = ceil_div(shape.columns, column_step);
  parallel_for(threads, tasks(), [&](Index begin, Index end, int worker) {
    const auto buffers = layout_for<Buffers<T>>(worker, workspace.scratch);
    for (Index t = begin; t < end; ++t) {
      const Index row = t / column_tasks % row_tasks * row_step;
      const Index column = t % column_tasks * column_step;
      const Task task{t / column_tasks / row_tasks, row, std::min(row_step, shape.rows - row),
                      column, std::min(column_step, shape.columns - column)};
      run_task(shape, task, a, b, c, buffers, epilogue);
    }
  });
}

template struct Matmul<float>;
template struct Matmul<double>;

}  // namespace etch::detail::host
