// A fused function over operands of any strides, with or without reductions.
#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/loop_shape.hpp>

namespace etch::detail::cuda {

inline constexpr int block_threads = 256;

/// How a loop's positions are shared out. The axes are merged where they can be, and listed from
/// the innermost: first the kept ones, and then those that are reduced.
struct LoopGrid {
  int kept_rank = 0;
  int rank = 0;
  Index sizes[max_rank] = {};
  Index kept = 1;
  Index reduced = 1;
  /// The threads of a block that share one result: 1, 8, 32 or all.
  int lanes = 1;
  /// Whether neighbouring threads work on neighbouring results, and not on the same one.
  bool across = false;
  /// The blocks that share one result. If several, each leaves a partial result in the scratch.
  Index parts = 1;
};

struct LoopPlan {
  LoopGrid grid;
  LoopShape shape;  // with strides for the grid's axes
};

LoopPlan plan_loop(const LoopShape& shape);

/// For a loop of any size. It has under `full_device / 4` partial results of 8 bytes per reduction.
constexpr Index loop_scratch_bytes(int reductions) { return 2 * full_device * reductions; }

struct LoopCall {
  const LoopPlan& plan;
  std::byte* const* data;
  std::byte* scratch;
  const Fault* guard;  // if there is one and it is raised, nothing is written
  cudaStream_t stream;
};

/// fused.cuh makes one for each function, in the user's file.
struct LoopKernel {
  void (*launch)(const LoopCall& call);
};

/// Without a kernel, it copies or reduces its first operand into its second.
void run_loop(const LoopKernel* kernel, const LoopCall& call);

}  // namespace etch::detail::cuda
