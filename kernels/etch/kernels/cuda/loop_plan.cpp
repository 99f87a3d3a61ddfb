#include <algorithm>
#include <cstdlib>
#include <etch/kernels/cuda/loop.hpp>

namespace etch::detail::cuda {
namespace {

/// A thread reduces at least this many elements before another is worth its share of the merging.
constexpr Index least_per_thread = 4;
constexpr Index least_per_part = 16;

/// Appends the kept or the reduced axes to the plan, and gives their number of positions.
Index add_axes(LoopPlan& plan, const LoopShape& shape, bool reduced) {
  LoopGrid& grid = plan.grid;
  const int first = grid.rank;
  Index count = 1;
  for (int a = shape.space.rank - 1; a >= 0; --a) {
    const Index size = shape.space.sizes[a];
    if (size == 1 || ((shape.space.reduced_axes >> a & 1U) != 0) != reduced) continue;
    count *= size;
    const int last = grid.rank - 1;
    bool merges = last >= first;
    for (std::size_t k = 0; merges && k < shape.count; ++k) {
      merges = shape.list[k].strides[a] == plan.shape.list[k].strides[last] * grid.sizes[last];
    }
    if (merges) {
      grid.sizes[last] *= size;
      continue;
    }
    for (std::size_t k = 0; k < shape.count; ++k)
      plan.shape.list[k].strides[grid.rank] = shape.list[k].strides[a];
    grid.sizes[grid.rank++] = size;
  }
  return count;
}

/// About the memory transactions of a warp that lies along an axis.
Index transactions(const LoopPlan& plan, int axis) {
  Index total = 0;
  const LoopOperand* operand = plan.shape.list;
  for (int s = 0; s < plan.stage_count; ++s) {
    for (int k = 0; k < plan.stages[s].operands; ++k, ++operand) {
      if (operand->reducer == Reducer::none && !plan.stages[s].is_tail)
        total += std::min<Index>(std::abs(operand->strides[axis]), 8);
    }
  }
  return total;
}

int lanes_for(const LoopGrid& grid) {
  const Index most = grid.reduced / least_per_thread;
  if (grid.across) {
    if (grid.kept >= full_device / 2 || most < 8) return 1;
    return grid.kept > 8 || most < 32 ? 8 : 32;
  }
  if (most >= block_threads && grid.kept * 32 < full_device) return block_threads;
  return grid.reduced >= 32 ? 32 : grid.reduced > 4 ? 8 : 1;
}

}  // namespace

LoopPlan plan_loop(const LoopShape& shape) {
  const bool reduces = shape.operands().back().reducer != Reducer::none;
  const LoopStage only[] = {{static_cast<int>(shape.count), reduces, false}};
  return plan_loop(shape, only);
}

LoopPlan plan_loop(const LoopShape& shape, std::span<const LoopStage> stages) {
  LoopPlan plan{{}, shape, static_cast<int>(stages.size())};
  LoopGrid& grid = plan.grid;
  std::ranges::copy(stages, plan.stages);
  for (std::size_t s = 0; s < stages.size(); ++s) grid.tails |= (stages[s].is_tail ? 1U : 0U) << s;
  grid.kept = add_axes(plan, shape, false);
  grid.kept_rank = grid.rank;
  grid.reduced = add_axes(plan, shape, true);
  if (grid.kept == 0 || grid.rank == grid.kept_rank) return plan;
  grid.across = grid.kept_rank > 0 && transactions(plan, 0) < transactions(plan, grid.kept_rank);
  grid.lanes = lanes_for(grid);
  if (grid.lanes > 1) {
    const Index wanted = ceil_div(full_device, round_up(grid.kept * grid.lanes, block_threads));
    grid.parts = std::clamp<Index>(grid.reduced / (grid.lanes * least_per_part), 1, wanted);
  }
  return plan;
}

}  // namespace etch::detail::cuda
