#include <etch/kernels/host/matmul_tasks.hpp>
#include <etch/kernels/host/product.hpp>

namespace etch::detail::host {
namespace {

/// The time of one step of a block's depth, in multiply-adds. Bringing an element of the right
/// matrix into the cache takes as long as several, and more if it is transposed on the way.
Index step_time(const MatmulShape& shape, Index rows, Index columns) {
  return rows * round_up(columns, 16) + 6 * rows + (shape.b.column == 1 ? 6 : 14) * columns;
}

double deep_time(const MatmulShape& shape, int threads) {
  constexpr double to_add_a_sum = 60;
  constexpr double to_share_a_loop = 2e5;
  const auto depth = static_cast<double>(shape.depth);
  return static_cast<double>(step_time(shape, shape.rows, shape.columns)) / threads +
         (to_add_a_sum * static_cast<double>(shape.rows * shape.columns) + to_share_a_loop) / depth;
}

}  // namespace

MatmulTasks MatmulTasks::of(const MatmulShape& shape, int threads, Index widest) {
  MatmulTasks best{even_block(shape.rows, most_rows, 6),
                   even_block(shape.columns, widest, widest_panel)};
  const Index matrices = shape.matrices();
  const Index least_rows = ceil_div(shape.rows, best.rows);
  const Index least_columns = ceil_div(shape.columns, widest);
  if (threads == 1 || matrices * least_rows * least_columns >= Index{16} * threads) return best;
  double best_time = 0;
  for (Index across = least_columns; across < least_columns + Index{2} * threads; ++across) {
    const Index columns = round_up(ceil_div(shape.columns, across), 32);
    const Index wide = matrices * ceil_div(shape.columns, columns);
    for (Index turns = 1; turns <= 8; turns *= 2) {
      const Index down = std::max(least_rows, turns * threads / wide);
      const Index rows = round_up(ceil_div(shape.rows, down), 6);
      const Index each = ceil_div(wide * ceil_div(shape.rows, rows), threads);
      // A thread that is held up leaves the others waiting for about a twentieth of a task.
      const double time = (static_cast<double>(each) + 0.05) *
                          static_cast<double>(step_time(shape, std::min(rows, shape.rows),
                                                        std::min(columns, shape.columns)));
      if (best_time > 0 && time >= best_time) continue;
      best_time = time;
      best = {rows, columns};
    }
    if (columns <= widest_panel) break;
  }
  best.are_deep = matrices == 1 && shape.rows <= most_rows &&
                  shape.rows * shape.columns <= most_deep_result &&
                  shape.depth >= Index{64} * threads && deep_time(shape, threads) < best_time;
  return best;
}

}  // namespace etch::detail::host
