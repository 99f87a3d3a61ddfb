#include <etch/kernels/host/add.hpp>
#include <etch/kernels/host/matmul.hpp>
#include <etch/kernels/host/matmul_tasks.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/scratch.hpp>

namespace etch::detail::host {
namespace {

constexpr Index row_block = 96;     // of the left matrix, kept in the second-level cache
constexpr Index few = 8;            // rows or columns, which do not repay packing the other matrix
constexpr Index row_multiple = 24;  // every tile's height divides it
constexpr Index column_block = MatmulTasks::most_columns;
constexpr Index task_rows = MatmulTasks::most_rows;

template <class T>
struct Buffers {
  Index* a_rows;
  Index* a_depth;
  Index* c_rows;
  T* a;
  T* b;
  T* c;     // a mirrored result
  T* part;  // the sums over one part of the depth

  explicit Buffers(Scratch& scratch)
      : a_rows(scratch.take<Index>(task_rows)),
        a_depth(scratch.take<Index>(depth_block)),
        c_rows(scratch.take<Index>(task_rows)),
        a(scratch.take<T>((row_block + 16) * depth_block)),
        b(scratch.take<T>(depth_block * column_block)),
        c(scratch.take<T>(few * task_rows)),
        part(scratch.take<T>(MatmulTasks::most_deep_result)) {}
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

/// Whether rows that lie this far apart would push each other out of the first-level cache, so that
/// a matrix which `uses` rows or columns of the other one meet is better copied.
bool repays_copy(Index stride, Index uses) {
  return stride % 1024 == 0 ? uses > 48 : stride % 128 == 0 && uses > 192;
}

/// Calls `finished(row, rows)` as soon as those rows of the result are.
template <class T>
void multiply_blocks(const MatmulShape& shape, const T* a, const T* b, T* c, Index c_stride,
                     const Buffers<T>& buffers, const auto& finished) {
  const Multiplier<T> kernel = multiplier<T>();
  // A transposed left matrix has one cache line for each step of depth.
  const bool a_is_turned = shape.a.column > 16;
  const bool copies_a = a_is_turned && repays_copy(shape.a.column, shape.columns);
  const bool packs_b =
      shape.b.column != 1 || shape.b.row < shape.columns || repays_copy(shape.b.row, shape.rows);
  // The first columns are read where they lie, as far as they are whole vectors.
  const Index in_place = packs_b ? 0
                         : shape.columns % kernel.lanes == 0
                             ? shape.columns
                             : shape.columns / kernel.panel * kernel.panel;
  const Strides a_strides{shape.a.row, shape.a.column};
  const Strides read = copies_a ? Strides{1, row_block + 16} : a_strides;
  const bool is_scattered = in_place > 0 || (a_is_turned && !copies_a);
  const Index depth_step = even_block(shape.depth, is_scattered ? depth_block / 2 : depth_block);
  const Index row_step = even_block(
      shape.rows, shape.columns <= few && !copies_a ? task_rows : row_block, row_multiple);
  fill_multiples(buffers.a_rows, std::min(row_step, shape.rows), read.row);
  fill_multiples(buffers.c_rows, std::min(row_step, shape.rows), c_stride);
  fill_multiples(buffers.a_depth, depth_step, read.column);

  for (Index k = 0; k == 0 || k < shape.depth; k += depth_step) {
    const Index depth = std::min(depth_step, shape.depth - k);
    T* const right = const_cast<T*>(b) + k * shape.b.row;
    const Panels<T> packed = kernel.panels(buffers.b, depth, shape.columns - in_place);
    packed.pack(0, depth, right + in_place, {shape.b.row, shape.b.column});
    for (Index row = 0; row < shape.rows; row += row_step) {
      const Index rows = std::min(row_step, shape.rows - row);
      const T* block = a + row * shape.a.row + k * shape.a.column;
      if (copies_a) copy_matrix(buffers.a, read, block, a_strides, rows, depth, sizeof(T));
      const auto multiply = [&](const Panels<T>& panels, Index column) {
        kernel.multiply({rows, copies_a ? buffers.a : block, buffers.a_rows, buffers.a_depth,
                         panels, c + row * c_stride + column, buffers.c_rows, k > 0});
      };
      for (Index j = 0; j < in_place; j += kernel.panel)
        multiply({right + j, depth, std::min(kernel.panel, in_place - j), shape.b.row}, j);
      if (packed.columns > 0) multiply(packed, in_place);
      if (k + depth == shape.depth) finished(row, rows);
    }
  }
}

/// The product of the transposes, in the other order. It gives the transposed result.
MatmulShape mirrored(MatmulShape shape) {
  std::swap(shape.rows, shape.columns);
  std::swap(shape.a, shape.b);
  std::swap(shape.a.row, shape.a.column);
  std::swap(shape.b.row, shape.b.column);
  return shape;
}

bool streams_rows(const MatmulShape& shape) {
  return shape.rows <= few && shape.b.column == 1 && shape.b.row >= shape.columns;
}

/// With few rows, the right matrix is read where it lies: some rows at a time, each from end to
/// end.
template <class T>
void stream_rows(const MatmulShape& shape, const T* a, const T* b, T* c, Index c_stride,
                 const Buffers<T>& buffers) {
  constexpr Index streams = 16;
  const Multiplier<T> kernel = multiplier<T>();
  fill_multiples(buffers.a_rows, shape.rows, shape.a.row);
  fill_multiples(buffers.c_rows, shape.rows, c_stride);
  fill_multiples(buffers.a_depth, streams, shape.a.column);
  for (Index k = 0; k == 0 || k < shape.depth; k += streams) {
    const Index depth = std::min(streams, shape.depth - k);
    for (Index column = 0; column < shape.columns; column += kernel.panel) {
      const Index columns = std::min(kernel.panel, shape.columns - column);
      const T* corner = b + k * shape.b.row + column;
      Panels<T> panel{const_cast<T*>(corner), depth, columns, shape.b.row};
      if (columns % kernel.lanes != 0) {
        panel = kernel.panels(buffers.b, depth, columns);
        panel.pack(0, depth, corner, {shape.b.row, 1});
      }
      kernel.multiply({shape.rows, a + k * shape.a.column, buffers.a_rows, buffers.a_depth, panel,
                       c + column, buffers.c_rows, k > 0});
    }
  }
}

template <class T>
void multiply_block(const MatmulShape& shape, const T* a, const T* b, T* c, Index c_stride,
                    const Buffers<T>& buffers, const auto& finished) {
  if (streams_rows(shape)) {
    stream_rows(shape, a, b, c, c_stride, buffers);
    finished(0, shape.rows);
  } else {
    multiply_blocks(shape, a, b, c, c_stride, buffers, finished);
  }
}

/// A thin product is mirrored where that lets vectors run along its large matrix in place.
bool is_better_mirrored(const MatmulShape& shape) {
  if (shape.depth < 32) return false;
  if (shape.rows <= few && shape.columns > few) return shape.b.row == 1;
  return shape.rows > few && streams_rows(mirrored(shape));
}

template <class T>
void run_task(MatmulShape shape, const Task& task, const T* a, const T* b, T* c,
              const Buffers<T>& buffers, const Epilogue& epilogue) {
  const Index c_row = task.matrix * shape.rows + task.row;
  const Index c_stride = shape.columns;
  const bool mirrors = is_better_mirrored(shape);
  a += shape.offset(shape.a, task.matrix) + task.row * shape.a.row;
  b += shape.offset(shape.b, task.matrix) + task.column * shape.b.column;
  c += c_row * c_stride + task.column;
  shape.rows = task.rows;
  shape.columns = task.columns;
  const auto finished = [&](Index row, Index rows) {
    epilogue(c_row + row, rows, task.column, task.columns);
  };
  if (!mirrors) return multiply_block(shape, a, b, c, c_stride, buffers, finished);
  multiply_block(mirrored(shape), b, a, buffers.c, task.rows, buffers, [](Index, Index) {});
  copy_matrix(c, {c_stride, 1}, buffers.c, {1, task.rows}, task.rows, task.columns, sizeof(T));
  finished(0, task.rows);
}

/// Each thread takes one part of the depth, and then they add up those sums.
template <class T>
void run_deep(const MatmulShape& shape, const T* a, const T* b, T* c, const Workspace& workspace,
              const Epilogue& epilogue) {
  const auto sums_of = [&](Index part) {
    return part == 0 ? c : layout_for<Buffers<T>>(static_cast<int>(part), workspace).part;
  };
  const int parts = workspace.threads;
  const Index step = even_block(shape.columns, column_block, widest_panel);
  parallel_for(parts, parts, [&](Index begin, Index end, int worker) {
    for (Index part = begin; part < end; ++part) {
      const Index first = shape.depth * part / parts;
      MatmulShape own = shape;
      own.depth = shape.depth * (part + 1) / parts - first;
      for (Index column = 0; column < shape.columns; column += step) {
        run_task(own, {0, 0, shape.rows, column, std::min(step, shape.columns - column)},
                 a + first * shape.a.column, b + first * shape.b.row, sums_of(part),
                 layout_for<Buffers<T>>(worker, workspace), {});
      }
    }
  });
  const int adding = threads_for_elements(parts, parts * shape.rows * shape.columns);
  const Index shares = std::min<Index>(adding, shape.rows);
  parallel_for(adding, shares, [&](Index begin, Index end, int) {
    const Index row = shape.rows * begin / shares;
    const Index rows = shape.rows * end / shares - row;
    for (int part = 1; part < parts; ++part)
      add_to(c + row * shape.columns, sums_of(part) + row * shape.columns, rows * shape.columns);
    epilogue(row, rows, 0, shape.columns);
  });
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
      workspace.threads, static_cast<double>(matrices * std::max(shape.rows, few)) *
                             static_cast<double>(std::max(shape.depth, few)) *
                             static_cast<double>(round_up(shape.columns, column_multiple)));

  const bool packs_little = shape.rows <= few && (is_better_mirrored(shape) || streams_rows(shape));
  const MatmulTasks tasks =
      MatmulTasks::of(shape, threads, packs_little ? task_rows : column_block);
  if (tasks.are_deep) return run_deep(shape, a, b, c, workspace.for_threads(threads), epilogue);

  const Index row_step = tasks.rows;
  const Index column_step = tasks.columns;
  const Index row_tasks = ceil_div(shape.rows, row_step);
  const Index column_tasks = ceil_div(shape.columns, column_step);
  parallel_for(
      threads, matrices * row_tasks * column_tasks, [&](Index begin, Index end, int worker) {
        const auto buffers = layout_for<Buffers<T>>(worker, workspace);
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
