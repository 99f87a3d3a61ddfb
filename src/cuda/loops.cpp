#include "loops.hpp"

#include <algorithm>
#include <etch/kernels/cuda/copy.hpp>

#include "../program/instructions.hpp"

namespace etch::detail::cuda {
namespace {

/// A step that only copies or reduces has a kernel of the library's.
const LoopKernel& kernel_of(const Program& program, const Step& step) {
  const Work& work = step.works[0];
  const dsl::Node& output = program.node_of(work.outputs[0]);
  if (!step.fused_kernel) return copy_kernel(output.type, output.type);
  const void* own = program.compiled[*step.fused_kernel];
  if (own != nullptr) return *static_cast<const LoopKernel*>(own);
  return reduction_kernel(dsl::rules[output.op].reducer, output.type);
}

/// Whether output `k` only rounds what a kernel has already left in its place in 16 bits.
bool is_there_already(const Program& program, const Work& work, std::size_t k) {
  const ArrayId output = work.operand(k);
  const Instructions code(program, work);
  const dsl::Instruction store = code[code.of_operand(k)];
  const dsl::Instruction origin = code[code.origin(store.b, store.type)];
  if (!is_16_bit(store.type) || origin.action != dsl::Action::load) return false;
  const BufferId source = program.arrays[work.inputs[static_cast<std::size_t>(origin.a)]].buffer;
  return program.buffers[source].narrowed &&
         program.owner(source) == program.owner(program.arrays[output].buffer);
}

std::vector<OperandUse> uses_of(const Program& program, const Step& step) {
  std::vector<OperandUse> uses;
  for (const Work& work : step.works) {
    for (std::size_t k = 0; k < work.operand_count(); ++k) {
      const Buffer& buffer = program.buffer_of(work.operand(k));
      const bool lasts =
          &work == &step.works.back() || buffer.leaves_step || buffer.place != Buffer::Place::arena;
      uses.push_back(
          {.buffer = static_cast<int>(program.arrays[work.operand(k)].buffer),
           .outlives_loop = k >= work.inputs.size() && lasts && !is_there_already(program, work, k),
           .is_narrow = buffer.narrowed});
    }
  }
  return uses;
}

class StagesLauncher final : public Launcher {
 public:
  StagesLauncher(const Program& program, const Step& step)
      : backend_(DeviceBackend::of(program)),
        step_(step),
        kernel_(kernel_of(program, step)),
        guard_(guard_of(program, step)),
        uses_(uses_of(program, step)),
        arrivals_(backend_.take_counters(step.works[0].reduced_axes == 0 ? 0 : loop_arrivals)) {}

  /// All stages take the axes of the first. A tail has only those that are not reduced.
  Index bind(const Geometry& geometry) override {
    const Work& first = step_.works[0];
    LoopShape all;
    for (const Work& work : step_.works) {
      const LoopShape own = loop_shape_of(geometry, work);
      const bool is_tail = work.space != first.space;
      if (&work == &first) all.space = own.space;
      for (std::size_t k = 0; k < own.count; ++k) {
        LoopOperand operand = own.list[k];
        for (int a = all.space.rank - 1, kept = own.space.rank; is_tail && a >= 0; --a)
          operand.strides[a] = dsl::contains(first.reduced_axes, a) ? 0 : operand.strides[--kept];
        uses_[all.count].offset = geometry.layouts[work.operand(k)].offset;
        all.add(operand);
      }
    }
    loop_ = Loop(kernel_, all, uses_);
    return Loop::scratch_bytes(kernel_);
  }

  void run(Operands operands, const Workspace& workspace) const override {
    loop_.run({operands.data, backend_.context.stream, guard_, workspace.scratch,
               backend_.counters(arrivals_)});
  }

 private:
  const DeviceBackend& backend_;
  const Step& step_;
  const LoopKernel& kernel_;
  const BadIndex* guard_;
  std::vector<OperandUse> uses_;
  Index arrivals_;
  Loop loop_;
};

Copy copy_of(const Geometry& geometry, const Work& work) {
  return Copy(loop_shape_of(geometry, work));
}

}  // namespace

const BadIndex* guard_of(const Program& program, const Step& step) {
  const auto assigns = [&](const Work& work) {
    return std::ranges::any_of(work.outputs, [&](ArrayId output) {
      return program.buffer_of(output).place == Buffer::Place::update;
    });
  };
  return std::ranges::any_of(step.works, assigns) ? DeviceBackend::of(program).context.bad_index
                                                  : nullptr;
}

LauncherPointer make_stages_launcher(const Program& program, const Step& step) {
  if (step.fused_kernel) return std::make_unique<StagesLauncher>(program, step);
  return launcher_of(
      step, copy_of,
      [&context = DeviceBackend::of(program).context, guard = guard_of(program, step)](
          const Copy& copy, Operands x, const Workspace&) {
        copy.run(context.stream, x[0], x[1], guard);
      });
}

LauncherPointer make_batch_launcher(const Program& program, const Step& step) {
  std::vector<Index> counts;  // which are static
  counts.reserve(step.works.size());
  for (const Work& work : step.works)
    counts.push_back(program.nominal_layouts[work.outputs[0]].count());
  const auto run = [&context = DeviceBackend::of(program).context, counts,
                    &kernel = kernel_of(program, step),
                    guard = guard_of(program, step)](Index, Operands x, const Workspace&) {
    run_batch(kernel, counts, {x.data, context.stream, guard});
  };
  return launcher_of(step, output_count_of, run);
}

}  // namespace etch::detail::cuda
