#include "loops.hpp"

#include <algorithm>
#include <etch/kernels/cuda/loop.hpp>

namespace etch::detail::cuda {
namespace {

/// Null for a step that only copies or reduces.
const LoopKernel* kernel_of(const Program& program, const Step& step) {
  if (!step.fused_kernel) return nullptr;
  return static_cast<const LoopKernel*>(program.compiled[*step.fused_kernel]);
}

/// A step that writes to an argument must not do so after a failed check.
const BadIndex* guard_of(const Program& program, const Step& step) {
  const auto assigns = [&](const Work& work) {
    return std::ranges::any_of(work.outputs, [&](ArrayId output) {
      return program.buffer_of(output).place == Buffer::Place::update;
    });
  };
  return std::ranges::any_of(step.works, assigns) ? DeviceBackend::of(program).context.bad_index
                                                  : nullptr;
}

class StagesLauncher final : public Launcher {
 public:
  StagesLauncher(const Program& program, const Step& step)
      : context_(DeviceBackend::of(program).context),
        step_(step),
        kernel_(kernel_of(program, step)),
        guard_(guard_of(program, step)) {}

  /// All stages take the axes of the first. A tail has only those that are not reduced.
  Index bind(const Geometry& geometry) override {
    const Work& first = step_.works[0];
    LoopShape all;
    std::vector<LoopStage> stages;
    for (const Work& work : step_.works) {
      const LoopShape own = loop_shape_of(geometry, work);
      const bool is_tail = work.space != first.space;
      if (&work == &first) all.space = own.space;
      for (LoopOperand operand : own.operands()) {
        for (int a = all.space.rank - 1, kept = own.space.rank; is_tail && a >= 0; --a)
          operand.strides[a] = dsl::contains(first.reduced_axes, a) ? 0 : operand.strides[--kept];
        all.add(operand);
      }
      stages.push_back({static_cast<int>(own.count), work.reduced_axes != 0, is_tail});
    }
    plan_ = plan_loop(all, stages);
    return first.reduced_axes == 0 ? 0 : loop_scratch_bytes(max_reductions);
  }

  void run(Operands operands, const Workspace& workspace) const override {
    run_loop(kernel_, {plan_, operands.data, workspace.scratch, guard_, context_.stream});
  }

 private:
  const Context& context_;
  const Step& step_;
  const LoopKernel* kernel_;
  const BadIndex* guard_;
  LoopPlan plan_;
};

}  // namespace

LauncherPointer make_stages_launcher(const Program& program, const Step& step) {
  return std::make_unique<StagesLauncher>(program, step);
}

LauncherPointer make_batch_launcher(const Program& program, const Step& step) {
  std::vector<Index> counts;  // which are static
  counts.reserve(step.works.size());
  for (const Work& work : step.works)
    counts.push_back(program.nominal_layouts[work.outputs[0]].count());
  const auto run = [&context = DeviceBackend::of(program).context, counts,
                    kernel = kernel_of(program, step), guard = guard_of(program, step),
                    type = program.node_of(step.works[0].outputs[0]).type](Index, Operands x,
                                                                           const Workspace&) {
    run_batch(kernel, type, {counts, x.data, guard, context.stream});
  };
  return launcher_of(step, output_count_of, run);
}

}  // namespace etch::detail::cuda
