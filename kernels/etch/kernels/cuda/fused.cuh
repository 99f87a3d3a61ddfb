// The part of a fused kernel that is instantiated in the user's file. A function without reductions
// goes to CUB's device-wide loop. One with them feeds CUB's warp and block reductions, since the
// device-wide ones take a single input and a group may have several, with other outputs beside.
#pragma once

#include <algorithm>
#include <cub/device/device_for.cuh>
#include <etch/kernels/cuda/reduce.cuh>

namespace etch::detail::cuda {

template <class Function>
struct EachPosition {
  LoopArguments<Function::operands> loop;
  const BadIndex* guard;

  __device__ __forceinline__ void operator()(Index position) const {
    if (guard != nullptr && guard->raised != 0) return;
    Index offsets[Function::operands] = {};
#pragma unroll
    for (int a = 0; a < max_rank; ++a) {  // unrolled, since registers take no index
      if (a < loop.grid.rank) loop.step(offsets, 0, position, a, loop.grid.rank);
    }
    Function::apply(ThreadPosition<Function::operands>{loop.data, offsets, nullptr, 0});
  }
};

/// A function gives its number of `operands`, whether it `reduces`, `each_reduction` and `apply`.
template <class First, class... Rest>
void launch_loop(const LoopCall& call, const StageRange& range) {
  if constexpr (First::reduces) {
    launch_stages<First, Rest...>(call, range);
  } else {
    const EachPosition<First> each{LoopArguments<First::operands>(call), call.guard};
    check(cub::DeviceFor::Bulk(call.plan.grid.kept, each, call.stream), "launching a fused loop");
  }
}

template <int Count>
struct BatchArguments {
  std::byte* data[batch_capacity(Count)][Count];
  int counts[batch_capacity(Count)];
};

/// Each row of the grid runs one loop, whose operands are dense or scalars.
template <class Function>
__global__ void __launch_bounds__(block_threads)
    batch_kernel(const __grid_constant__ BatchArguments<Function::operands> batch,
                 const BadIndex* guard) {
  const auto position = static_cast<int>(blockIdx.x * block_threads + threadIdx.x);
  if (position >= batch.counts[blockIdx.y] || (guard != nullptr && guard->raised != 0)) return;
  Index offsets[Function::operands];
#pragma unroll
  for (Index& offset : offsets) offset = position;
  Function::apply(ThreadPosition<Function::operands>{batch.data[blockIdx.y], offsets, nullptr, 0});
}

template <class Function>
void launch_batch(const BatchCall& call) {
  BatchArguments<Function::operands> batch{};
  Index most = 1;
  for (std::size_t k = 0; k < call.counts.size(); ++k) {
    std::copy_n(call.data + k * Function::operands, Function::operands, batch.data[k]);
    batch.counts[k] = static_cast<int>(call.counts[k]);
    most = std::max(most, call.counts[k]);
  }
  const dim3 size(static_cast<unsigned>(ceil_div(most, block_threads)),
                  static_cast<unsigned>(call.counts.size()));
  batch_kernel<Function><<<size, block_threads, 0, call.stream>>>(batch, call.guard);
  check(cudaPeekAtLastError(), "launching a batch of loops");
}

template <class... Stages>
inline constexpr LoopKernel loop_kernel{launch_loop<Stages...>, nullptr};

template <class Function>
inline constexpr LoopKernel batched_loop_kernel{launch_loop<Function>, launch_batch<Function>};

}  // namespace etch::detail::cuda
