// The part of a fused kernel that is instantiated in the user's file. The library plans its grid
// and launches it.
//
// A function has its number of `operands` and of `reductions`, and the `smallest` and `largest`
// size of their elements. It keeps its values in `Registers<Width>`. `begin` reads its scalars,
// `apply` does one position, and `finish` hands over its totals.
//
// These kernels are not CUB's device-wide ones. Its reductions take one input and give one output,
// and its loop holds four copies of the function, which makes the user's file slow to compile.
#pragma once

#include <algorithm>
#include <etch/kernels/cuda/reduce.cuh>

namespace etch::detail::cuda {

template <int Width, int Operands, class Function>
__global__ void __launch_bounds__(block_threads)
    pointwise_loop(const __grid_constant__ LoopArguments<Operands> loop) {
  const unsigned position = blockIdx.x * block_threads + threadIdx.x;
  if (position >= loop.grid.kept || (loop.guard != nullptr && loop.guard->raised != 0)) return;
  Addresses<Operands> own(loop.grid, loop.operands);
  own.advance(loop.grid, loop.operands, position, 0, loop.grid.rank);
  typename Function::template Registers<Width> registers;
  Function::begin(loop.operands, registers);
  Function::apply(Access<Width, false>{loop.operands, own.of, own.count}, registers);
}

/// Each row of the grid runs one loop.
template <class Function>
__global__ void __launch_bounds__(block_threads)
    batch_of_loops(const __grid_constant__ BatchArguments batch) {
  const unsigned position = blockIdx.x * block_threads + threadIdx.x;
  if (static_cast<int>(position) >= batch.counts[blockIdx.y]) return;
  if (batch.guard != nullptr && batch.guard->raised != 0) return;
  std::byte* const* data = batch.data + blockIdx.y * Function::operands;
  typename Function::template Registers<1> registers;
  Function::begin(data, registers);
  Function::apply(BatchAccess{data, position}, registers);
}

template <class First, class... Rest>
struct KernelFor {
  static constexpr int operands = (First::operands + ... + Rest::operands);

  /// 16 bytes of the largest elements. But a few doubles or indices do not slow floats down, totals
  /// are never smaller than floats, and a function of scalars alone has one position.
  static constexpr int width = First::largest == 0 && First::reductions == 0         ? 1
                               : std::min({First::smallest, Rest::smallest...}) == 8 ? 2
                               : First::largest <= 2 && First::reductions == 0       ? 8
                                                                                     : 4;

  static const void* address() {
    if constexpr (First::reductions == 0) {
      return reinterpret_cast<const void*>(pointwise_loop<width, operands, First>);
    } else {
      return reinterpret_cast<const void*>(reducing_loop<width, operands, First, Rest...>);
    }
  }

  static const void* batch_address() {
    return reinterpret_cast<const void*>(batch_of_loops<First>);
  }

  static constexpr LoopKernel with(const void* (*batch)()) {
    return {address,
            batch,
            width,
            1 + sizeof...(Rest),
            {{First::operands, First::reductions, false},
             {Rest::operands, Rest::reductions, is_tail<Rest>}...}};
  }
};

template <class... Stages>
inline constexpr LoopKernel loop_kernel = KernelFor<Stages...>::with(nullptr);

template <class Function>
inline constexpr LoopKernel batched_loop_kernel =
    KernelFor<Function>::with(KernelFor<Function>::batch_address);

}  // namespace etch::detail::cuda
