// The kernel of a function that reduces, and of the stages that follow it.
//
// Some threads of one block share a row, and run the stages on it in turn. A thread has the same
// positions in each stage, and keeps in shared memory what it will need again. So the row is read
// once. Where blocks share a row, the last to arrive merges their totals in a fixed order.
#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <etch/kernels/cuda/access.cuh>
#include <etch/kernels/cuda/arrival.cuh>
#include <etch/kernels/cuda/totals.cuh>

namespace etch::detail::cuda {

/// A thread's share of the grid.
struct Lane {
  unsigned lanes;   // of a row
  unsigned slots;   // the rows of a block
  unsigned slot;    // its own among those
  unsigned number;  // among the lanes; a block's last threads may be beyond them

  ETCH_DEVICE explicit Lane(const LoopGrid& grid) : lanes(grid.lanes), slots(grid.slots.size) {
    unsigned rest = threadIdx.x;
    number = grid.run.split(rest);
    slot = grid.slots.split(rest);
    number += rest * grid.run.size;
  }

  [[nodiscard]] ETCH_DEVICE unsigned row() const { return blockIdx.x * slots + slot; }
};

/// The first of each row's lanes gets the total of all, which are neighbours.
template <class Total>
ETCH_DEVICE Total merge_neighbours(const Total& own, unsigned lanes) {
  const auto merged = [](Total a, const Total& b) {
    a.merge(b);
    return a;
  };
  using Eight = cub::WarpReduce<Total, 8>;
  using Warp = cub::WarpReduce<Total, 32>;
  using Block = cub::BlockReduce<Total, block_threads>;
  static_assert(sizeof(typename Block::TempStorage) <= reduction_room_bytes);
  // A warp's reduction shuffles registers, and leaves its storage alone.
  auto* room = shared_memory();
  if (lanes == 8) return Eight(*reinterpret_cast<Eight::TempStorage*>(room)).Reduce(own, merged);
  if (lanes == 32) return Warp(*reinterpret_cast<Warp::TempStorage*>(room)).Reduce(own, merged);
  __syncthreads();  // an earlier reduction may still be using the room
  return Block(*reinterpret_cast<Block::TempStorage*>(room)).Reduce(own, merged);
}

template <class Total, int Width>
ETCH_DEVICE void merge_each(Chunk<Total, Width>& totals, const void* from) {
  const auto others = load_whole<Total, Width>(from);
#pragma unroll
  for (int j = 0; j < Width; ++j) totals.at[j].merge(others.at[j]);
}

/// The same for lanes that lie anywhere in the block, in a tree.
template <class Total, int Width>
ETCH_DEVICE void merge_anywhere(Chunk<Total, Width>& own, const Lane& lane) {
  auto* row = reinterpret_cast<Chunk<Total, Width>*>(shared_memory()) + lane.slot;
  __syncthreads();
#pragma unroll 1
  for (unsigned count = lane.lanes; count > 1; count = (count + 1) / 2) {
    const unsigned half = (count + 1) / 2;
    if (lane.number >= half && lane.number < count)
      store_whole(row + lane.number * lane.slots, own);
    __syncthreads();
    if (lane.number + half < count) merge_each(own, row + (lane.number + half) * lane.slots);
  }
}

/// Where a reduction's totals go.
struct Destination {
  const DeviceOperand* operand;
  std::byte* address;
  std::byte* parts;  // [blockIdx.x, part, slot]
  int count;         // of the results in this thread's row: 0 if it has none
  bool merges_parts;
};

/// Merges the totals of each row's lanes, and writes the results; or if blocks share the row, this
/// block's part of them. With `merges_parts`, it starts from all those parts instead.
template <class Total, int Width>
__device__ __noinline__ void finish_totals(Chunk<Total, Width> totals, const LoopGrid& grid,
                                           Destination to) {
  static_assert(sizeof(Total) <= largest_total_bytes);
  const Lane lane(grid);
  auto* parts = reinterpret_cast<Chunk<Total, Width>*>(to.parts) +
                (blockIdx.x * grid.parts * lane.slots + lane.slot);
  if (to.merges_parts) {
    totals = {};
#pragma unroll 1
    for (unsigned part = lane.number; to.count > 0 && part < grid.parts; part += lane.lanes)
      merge_each(totals, parts + part * lane.slots);
  }
  if (!grid.merges_with_cub) merge_anywhere(totals, lane);
  if (!grid.keeps_chunks()) {
#pragma unroll
    for (int j = 1; j < Width; ++j) {
      totals.at[0].merge(totals.at[j]);
      totals.at[j] = {};
    }
    if (grid.merges_with_cub) totals.at[0] = merge_neighbours(totals.at[0], lane.lanes);
  }
  if (lane.number != 0 || to.count == 0) return;
  if (grid.parts > 1 && !to.merges_parts)
    return store_whole(parts + blockIdx.y * lane.slots, totals);
  Chunk<decltype(totals.at[0].result()), Width> results{};
#pragma unroll
  for (int j = 0; j < Width; ++j) {
    if (j < to.count) results.at[j] = totals.at[j].result();
  }
  const Access<Width, true> at{to.operand, &to.address, to.count, lane.slot * Width};
  at.store(0, results);
}

/// What a function ends its reductions with.
struct Finisher {
  const LoopGrid& grid;
  const DeviceOperand* operands;
  std::byte* const* addresses;
  std::byte* parts;
  int count;
  bool merges_parts;

  template <class Total, int Width>
  ETCH_DEVICE void finish(int k, const Chunk<Total, Width>& totals) {
    finish_totals(to_merge(totals), grid, {operands + k, addresses[k], parts, count, merges_parts});
    parts += loop_parts_bytes;
  }
};

/// One stage, for one thread's row.
template <class Function, int Width, bool Caches>
struct Stage {
  const LoopGrid& grid;
  const DeviceOperand* operands;
  Lane lane{grid};
  Addresses<Function::operands> corner{grid, operands};

  /// Gives the number of the row's results.
  ETCH_DEVICE int find_row() {
    if (lane.row() >= grid.kept || lane.number >= lane.lanes) return 0;
    corner.advance(grid, operands, lane.row(), 0, grid.kept_rank);
    return grid.keeps_chunks() ? corner.count : 1;
  }

  /// Each of a row's first lanes takes one result.
  ETCH_DEVICE void run_tail() {
    const int results = find_row();
    typename Function::template Registers<1> registers;
    Function::begin(operands, registers);
#pragma unroll 1
    for (int j = static_cast<int>(lane.number); j < results; j += static_cast<int>(lane.lanes)) {
      std::byte* own[Function::operands];
#pragma unroll
      for (int k = 0; k < Function::operands; ++k) own[k] = corner.of[k] + j * operands[k].step;
      Function::apply(Access<1, Caches>{operands, own, 1, lane.slot * Width + j}, registers);
    }
  }

  /// Says whether this block goes on to the later stages.
  ETCH_DEVICE bool run_rows(std::byte* scratch, unsigned* arrivals) {
    const int results = find_row();
    typename Function::template Registers<Width> registers;
    Function::begin(operands, registers);
    if (results > 0) walk(registers);
    if constexpr (Function::reductions == 0) {
      return blockIdx.y == 0;
    } else {
#pragma unroll 1
      for (bool merges_parts = false;; merges_parts = true) {
        Finisher finisher{grid, operands, corner.of, scratch, results, merges_parts};
        Function::finish(finisher, registers);
        if (grid.parts == 1 || merges_parts) return true;
        if (!arrives_last(arrivals + blockIdx.x, grid.parts)) return false;
      }
    }
  }

  /// Results do not move along the reduced axes, so `corner` still has them afterwards.
  ETCH_DEVICE void walk(Function::template Registers<Width>& registers) {
#pragma unroll 1
    for (unsigned turn = 1;; ++turn) {
      unsigned cell = threadIdx.x * Width;
#pragma unroll 1
      for (unsigned at = blockIdx.y * lane.lanes + lane.number; at < grid.reduced;
           at += grid.parts * lane.lanes, cell += block_threads * Width) {
        Addresses own = corner;
        own.advance(grid, operands, at, grid.kept_rank, grid.rank);
        Function::apply(Access<Width, Caches>{operands, own.of, own.count, lane.slot * Width, cell},
                        registers);
      }
      if (turn >= grid.turns) break;
      corner.step(operands, grid.rank, 1);
    }
  }
};

/// As a stage of a kernel, this function runs once for each result.
template <class Function>
struct Tail : Function {};

template <class Function>
inline constexpr bool is_tail = false;
template <class Function>
inline constexpr bool is_tail<Tail<Function>> = true;

template <class Function, int Width, bool Caches, int Operands>
ETCH_DEVICE bool run_stage(const LoopArguments<Operands>& loop, int number, int first_operand) {
  if (Caches && number < loop.first_stage) return true;
  if (Caches && number >= loop.end_stage) return false;
  if (number > 0) __syncthreads();
  Stage<Function, Width, Caches> stage{loop.grid, loop.operands + first_operand};
  if constexpr (is_tail<Function>) {
    stage.run_tail();
    return true;
  } else {
    return stage.run_rows(loop.scratch, loop.arrivals);
  }
}

template <int Width, int Operands, class... Stages>
__global__ void __launch_bounds__(block_threads)
    reducing_loop(const __grid_constant__ LoopArguments<Operands> loop) {
  if (loop.guard != nullptr && loop.guard->raised != 0) return;
  constexpr bool caches = sizeof...(Stages) > 1;
  int number = 0;
  int end = 0;
  static_cast<void>(((end += Stages::operands,
                      run_stage<Stages, Width, caches>(loop, number++, end - Stages::operands)) &&
                     ...));
}

}  // namespace etch::detail::cuda
