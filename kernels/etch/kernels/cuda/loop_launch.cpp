#include <algorithm>
#include <etch/kernels/cuda/loop.hpp>

namespace etch::detail::cuda {

Index Loop::scratch_bytes(const LoopKernel& kernel) {
  return std::ranges::max(kernel.stages, {}, &LoopStage::reductions).reductions * loop_parts_bytes;
}

void Loop::run(const LoopCall& call) const {
  if (!halves_.empty()) {
    std::byte* second[max_staged_operands];
    for (std::size_t k = 0; k < operand_count_; ++k)
      second[k] = call.data[k] + arguments_.operands[k].strides[0];
    halves_[0].run(call);
    halves_[1].run({second, call.stream, call.guard, call.scratch, call.arrivals});
  }
  if (!writes_) return;
  auto arguments = arguments_;
  arguments.guard = call.guard;
  arguments.scratch = call.scratch;
  arguments.arrivals = call.arrivals;
  for (std::size_t k = 0; k < operand_count_; ++k) {
    DeviceOperand& operand = arguments.operands[k];
    operand.data = call.data[k];
    if (!operand.from_cache && !is_aligned(operand.data, alignments_[k])) operand.is_whole = false;
  }
  const LoopGrid& grid = arguments.grid;
  const LaunchSize size{ceil_div(grid.kept, grid.slots.size), block_threads, shared_bytes_,
                        grid.parts};
  // Blocks cannot wait for each other. So where they share rows, each pass over those is a launch,
  // with the tails that follow it.
  for (int& end = arguments.end_stage; end < kernel_->stage_count;) {
    arguments.first_stage = end++;
    while (end < kernel_->stage_count && (grid.parts == 1 || kernel_->stages[end].is_tail)) ++end;
    launch(kernel_->address(), size, call.stream, &arguments);
  }
}

void run_batch(const LoopKernel& kernel, std::span<const Index> counts, const LoopCall& call) {
  BatchArguments batch{call.guard, {}, {}};
  std::ranges::transform(counts, batch.counts, [](Index count) { return static_cast<int>(count); });
  std::copy_n(call.data, std::ssize(counts) * kernel.stages[0].operands, batch.data);
  const Index blocks = ceil_div(std::ranges::max(counts), block_threads);
  launch(kernel.batch_address(), {blocks, block_threads, 0, std::ssize(counts)}, call.stream,
         &batch);
}

}  // namespace etch::detail::cuda
