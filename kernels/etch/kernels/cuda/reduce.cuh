// The kernel of a function that reduces, and of the stages that follow it.
//
// Some threads of one block share a row, which is all the positions of one result. They run the
// stages on it in turn. What one stage stores, the next reads back from the cache.
#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <etch/kernels/cuda/position.cuh>

namespace etch::detail::cuda {

template <Reducer R>
struct Combine {
  template <class V>
  __device__ V operator()(V a, V b) const {
    return combine<R>(a, b);
  }
};

/// Each `lanes` neighbouring threads merge the totals of one result, and the first of them gets it.
/// `place` is the thread that takes this one's total.
template <Reducer R, class V>
__device__ __noinline__ V merge_lanes(V total, int lanes, int place) {
  __shared__ V exchange[block_threads];
  __shared__ union {
    typename cub::WarpReduce<V, 8>::TempStorage eights[block_threads / 8];
    typename cub::WarpReduce<V, 32>::TempStorage warps[block_threads / 32];
    typename cub::BlockReduce<V, block_threads>::TempStorage block;
  } room;
  __syncthreads();  // an earlier reduction may still be using both
  exchange[place] = total;
  __syncthreads();
  total = exchange[threadIdx.x];
  if (lanes == 8)
    return cub::WarpReduce<V, 8>(room.eights[threadIdx.x / 8]).Reduce(total, Combine<R>{});
  if (lanes == 32)
    return cub::WarpReduce<V, 32>(room.warps[threadIdx.x / 32]).Reduce(total, Combine<R>{});
  return cub::BlockReduce<V, block_threads>(room.block).Reduce(total, Combine<R>{});
}

/// A thread's share of the grid.
struct Lane {
  Index first_row;  // of its block
  int slot;         // its own row, counted from that
  int number;       // among the threads of that row
};

/// Ends each reduction of a stage. Results are dense. Partial ones go to the scratch, as
/// [reduction, result, part], and a later launch merges them.
template <int Count>
struct Finish {
  const LoopGrid& grid;
  std::byte* const* data;
  Totals<Count>& totals;
  std::byte* scratch;
  Lane lane;
  bool merges;

  template <Reducer R, class T>
  __device__ __forceinline__ void visit(int operand) {
    auto* partials = reinterpret_cast<Widened<T>*>(scratch);
    scratch += grid.kept * grid.parts * Index{sizeof *partials};
    Widened<T> total = totals.template of<T>(operand);
    if (const Index row = lane.first_row + lane.slot; merges && row < grid.kept) {
#pragma unroll 1
      for (Index part = lane.number; part < grid.parts; part += grid.lanes)
        total = combine<R>(total, partials[row * grid.parts + part]);
    }
    if (grid.lanes > 1)
      total = merge_lanes<R>(total, grid.lanes, lane.slot * grid.lanes + lane.number);
    const Index result = lane.first_row + threadIdx.x / grid.lanes;
    if (threadIdx.x % grid.lanes != 0 || result >= grid.kept) return;
    if (gridDim.y == 1) {
      reinterpret_cast<T*>(data[operand])[result] = static_cast<T>(total);
    } else {
      partials[result * grid.parts + blockIdx.y] = total;
    }
  }
};

template <class Function, int AllOperands>
__device__ __forceinline__ void run_stage(const LoopArguments<AllOperands>& loop,
                                          std::byte* scratch, const StageRange& range,
                                          const Lane& lane, int stage, int first_operand) {
  constexpr int count = Function::operands;
  if (stage < range.first || stage >= range.end) return;
  if (stage > range.first) __syncthreads();
  const LoopGrid& grid = loop.grid;
  const bool merges = range.merges && stage == range.first;
  const Index length = merges ? 0 : (grid.tails >> stage & 1U) != 0 ? 1 : grid.reduced;
  Totals<count> totals;
  Function::each_reduction(totals);
  if (lane.first_row + lane.slot < grid.kept) {
    Index corner[count] = {};
    loop.advance(corner, first_operand, lane.first_row + lane.slot, 0, grid.kept_rank);
    const Index step = Index{gridDim.y} * grid.lanes;
#pragma unroll 1
    for (Index at = Index{blockIdx.y} * grid.lanes + lane.number; at < length; at += step) {
      Index offsets[count];
#pragma unroll
      for (int k = 0; k < count; ++k) offsets[k] = corner[k];
      if (at > 0) loop.advance(offsets, first_operand, at, grid.kept_rank, grid.rank);
      Function::apply(ThreadPosition<count>{loop.data + first_operand, offsets, &totals, at});
    }
  }
  Function::each_reduction(
      Finish<count>{grid, loop.data + first_operand, totals, scratch, lane, merges});
}

template <class... Stages>
inline constexpr int operands_of = (Stages::operands + ...);

template <int AllOperands, class... Stages>
__global__ void __launch_bounds__(block_threads)
    stages_kernel(const __grid_constant__ LoopArguments<AllOperands> loop, std::byte* scratch,
                  const BadIndex* guard, StageRange range) {
  if (guard != nullptr && guard->raised != 0) return;
  const LoopGrid& grid = loop.grid;
  const auto thread = static_cast<int>(threadIdx.x);
  const int rows = block_threads / grid.lanes;
  const Lane lane{Index{blockIdx.x} * rows, grid.across ? thread % rows : thread / grid.lanes,
                  grid.across ? thread / rows : thread % grid.lanes};
  int stage = 0;
  int first_operand = 0;
  ((run_stage<Stages>(loop, scratch, range, lane, stage++, first_operand),
    first_operand += Stages::operands),
   ...);
}

template <class... Stages>
void launch_stages(const LoopCall& call, const StageRange& range) {
  constexpr int count = operands_of<Stages...>;
  LoopArguments<count> loop(call);
  LoopGrid& grid = loop.grid;
  if (range.merges) {
    grid.lanes = grid.parts > 8 ? 32 : 8;
    grid.across = false;
  }
  const Index blocks = ceil_div(grid.kept * grid.lanes, block_threads);
  if (blocks > std::numeric_limits<int>::max()) fail("a reduction", "it has too many results");
  const dim3 size(static_cast<unsigned>(blocks),
                  static_cast<unsigned>(range.merges ? 1 : grid.parts));
  stages_kernel<count, Stages...>
      <<<size, block_threads, 0, call.stream>>>(loop, call.scratch, call.guard, range);
  check(cudaPeekAtLastError(), "launching a reduction");
}

}  // namespace etch::detail::cuda
