// The part of a fused kernel that is instantiated in the user's file. A function without reductions
// goes to CUB's device-wide loop. One with them feeds CUB's warp and block reductions, since the
// device-wide ones take a single input and a group may have several, with other outputs beside.
#pragma once

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_for.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <etch/kernels/cuda/loop.hpp>

namespace etch::detail::cuda {

/// A kernel's copy of a call on `Count` operands.
template <int Count>
struct LoopArguments {
  LoopGrid grid;
  std::byte* data[Count];
  Index strides[max_rank][Count];

  explicit LoopArguments(const LoopCall& call) : grid(call.plan.grid) {
    for (int k = 0; k < Count; ++k) {
      data[k] = call.data[k];
      for (int a = 0; a < max_rank; ++a) strides[a][k] = call.plan.shape.list[k].strides[a];
    }
  }

  /// Moves each operand's offset along axis `a`, and leaves the rest of the position for the
  /// others.
  __device__ __forceinline__ void step(Index (&offsets)[Count], Index& position, int a,
                                       int end) const {
    Index own = position;
    if (a + 1 < end) {
      position /= grid.sizes[a];
      own -= position * grid.sizes[a];
    }
#pragma unroll
    for (int k = 0; k < Count; ++k) offsets[k] += own * strides[a][k];
  }

  /// Moves them to a position among the axes from `first` up to `end`.
  __device__ __forceinline__ void advance(Index (&offsets)[Count], Index position, int first,
                                          int end) const {
#pragma unroll 1
    for (int a = first; a < end; ++a) step(offsets, position, a, end);
  }
};

/// One accumulator for each operand. Those that are not used cost nothing.
template <int Count>
struct Totals {
  double reals[Count];
  std::int64_t integers[Count];

  template <class T>
  __device__ __forceinline__ Widened<T>& of(int operand) {
    if constexpr (math::Real<T>) {
      return reals[operand];
    } else {
      return integers[operand];
    }
  }

  /// Starts a reduction.
  template <Reducer R, class T>
  __device__ __forceinline__ void visit(int operand) {
    of<T>(operand) = identity_of<R, Widened<T>>();
  }
};

/// A fused function's access to its operands at one position.
template <int Count>
struct Cursor {
  template <class T>
  using Value = T;

  std::byte* const (&data)[Count];
  const Index (&offsets)[Count];
  Totals<Count>* totals;
  Index position;  // among those that are reduced

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T uniform(int operand) const {
    return *reinterpret_cast<const T*>(data[operand]);
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T load(int operand) const {
    return reinterpret_cast<const T*>(data[operand])[offsets[operand]];
  }

  template <Reducer R, class T>
  __device__ __forceinline__ void store(int operand, T value) const {
    if constexpr (R == Reducer::none) {
      reinterpret_cast<T*>(data[operand])[offsets[operand]] = value;
    } else {
      Widened<T>& total = totals->template of<T>(operand);
      total = combine<R>(total, static_cast<Widened<T>>(value));
    }
  }
};

template <class Function>
struct EachPosition {
  LoopArguments<Function::operands> loop;
  const Fault* guard;

  __device__ __forceinline__ void operator()(Index position) const {
    if (guard != nullptr && guard->raised != 0) return;
    Index offsets[Function::operands] = {};
#pragma unroll
    for (int a = 0; a < max_rank; ++a) {  // unrolled, since registers take no index
      if (a < loop.grid.rank) loop.step(offsets, position, a, loop.grid.rank);
    }
    Function::apply(Cursor<Function::operands>{loop.data, offsets, nullptr, 0});
  }
};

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

/// Ends each reduction. Results are dense, and partial ones are [reduction, result, part].
template <int Count>
struct Finish {
  const LoopArguments<Count>& loop;
  Totals<Count>& totals;
  std::byte* scratch;
  Index result;
  int place;

  template <Reducer R, class T>
  __device__ __forceinline__ void visit(int operand) {
    const LoopGrid& grid = loop.grid;
    Widened<T> total = totals.template of<T>(operand);
    if (grid.lanes > 1) total = merge_lanes<R>(total, grid.lanes, place);
    if (threadIdx.x % grid.lanes == 0 && result < grid.kept) {
      if (grid.parts == 1) {
        reinterpret_cast<T*>(loop.data[operand])[result] = static_cast<T>(total);
      } else {
        reinterpret_cast<Widened<T>*>(scratch)[result * grid.parts + blockIdx.y] = total;
      }
    }
    if (grid.parts > 1) scratch += grid.kept * grid.parts * Index{sizeof total};
  }
};

template <class Function>
__global__ void __launch_bounds__(block_threads)
    reduce_kernel(const __grid_constant__ LoopArguments<Function::operands> loop,
                  std::byte* scratch) {
  constexpr int count = Function::operands;
  const LoopGrid& grid = loop.grid;
  const auto thread = static_cast<int>(threadIdx.x);
  const int results = block_threads / grid.lanes;
  const int slot = grid.across ? thread % results : thread / grid.lanes;
  const int lane = grid.across ? thread / results : thread % grid.lanes;
  const Index first = Index{blockIdx.x} * results;

  Totals<count> totals;
  Function::each_reduction(totals);
  if (first + slot < grid.kept) {
    Index corner[count] = {};
    loop.advance(corner, first + slot, 0, grid.kept_rank);
    const Index step = grid.parts * grid.lanes;
    for (Index at = Index{blockIdx.y} * grid.lanes + lane; at < grid.reduced; at += step) {
      Index offsets[count];
#pragma unroll
      for (int k = 0; k < count; ++k) offsets[k] = corner[k];
      loop.advance(offsets, at, grid.kept_rank, grid.rank);
      Function::apply(Cursor<count>{loop.data, offsets, &totals, at});
    }
  }
  Function::each_reduction(
      Finish<count>{loop, totals, scratch, first + thread / grid.lanes, slot * grid.lanes + lane});
}

/// `Function` gives its number of `operands`, whether it `reduces`, `each_reduction` and `apply`.
template <class Function>
void launch_loop(const LoopCall& call) {
  const LoopGrid& grid = call.plan.grid;
  const LoopArguments<Function::operands> loop(call);
  if constexpr (Function::reduces) {
    const Index blocks = ceil_div(grid.kept * grid.lanes, block_threads);
    if (blocks > std::numeric_limits<int>::max()) fail("a reduction", "it has too many results");
    const dim3 size(static_cast<unsigned>(blocks), static_cast<unsigned>(grid.parts));
    reduce_kernel<Function><<<size, block_threads, 0, call.stream>>>(loop, call.scratch);
    check(cudaPeekAtLastError(), "launching a reduction");
  } else {
    check(cub::DeviceFor::Bulk(grid.kept, EachPosition<Function>{loop, call.guard}, call.stream),
          "launching a fused loop");
  }
}

template <class Function>
inline constexpr LoopKernel loop_kernel{launch_loop<Function>};

}  // namespace etch::detail::cuda
