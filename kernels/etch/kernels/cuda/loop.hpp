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
  unsigned tails = 0;  // a bit for each stage that is one
};

struct LoopStage {
  int operands;
  bool reduces;
  bool is_tail;  // it runs once for each result, and not at each position
};

struct LoopPlan {
  LoopGrid grid;
  LoopShape shape;  // with strides for the grid's axes
  int stage_count = 1;
  LoopStage stages[max_stages] = {};
};

LoopPlan plan_loop(const LoopShape& shape, std::span<const LoopStage> stages);

/// For one stage.
LoopPlan plan_loop(const LoopShape& shape);

/// For a loop of any size. It has under `full_device / 4` partial results of 8 bytes per reduction.
constexpr Index loop_scratch_bytes(int reductions) { return 2 * full_device * reductions; }

struct LoopCall {
  const LoopPlan& plan;
  std::byte* const* data;
  std::byte* scratch;
  const BadIndex* guard;  // if there is one and it is raised, nothing is written
  cudaStream_t stream;
};

/// The stages of one launch. If it `merges`, the first of them has left partial results.
struct StageRange {
  int first;
  int end;
  bool merges;
};

/// Several small loops of one function, whose operands follow each other.
struct BatchCall {
  std::span<const Index> counts;
  std::byte* const* data;
  const BadIndex* guard;
  cudaStream_t stream;
};

/// fused.cuh makes one for each list of stages, in the user's file.
struct LoopKernel {
  void (*launch)(const LoopCall& call, const StageRange& range);
  void (*launch_batch)(const BatchCall& call);  // null unless the plan asks for it
};

/// It is one launch, unless the rows are so few and long that blocks must share them. Without a
/// kernel, it copies or reduces its first operand into its second.
void run_loop(const LoopKernel* kernel, const LoopCall& call);

/// Without a kernel, the loops are copies of this type.
void run_batch(const LoopKernel* kernel, DType type, const BatchCall& call);

}  // namespace etch::detail::cuda
