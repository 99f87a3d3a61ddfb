#include "loops.hpp"

#include <algorithm>
#include <numeric>

namespace etch::detail {
namespace {

/// The function of a copy that makes floats of 16-bit reals.
template <DType From>
constexpr std::array<Index, 3> widening{
    dsl::encode(dsl::Action::load, 0, From, 0, 0, 0, 0),
    dsl::encode(dsl::Action::compute, opcode<dsl::Cast>, DType::f32, 1, 0, 0, 0),
    dsl::encode(dsl::Action::store, 0, DType::f32, 0, 1, 1, 0)};

struct PlannedLoop {
  const Work& work;
  LoopFunction function;
  host::Loop loop = {};

  void plan(const Geometry& geometry, int threads) {
    const LoopShape shape = loop_shape_of(geometry, work);
    loop.plan(function.select(), shape.space, shape.operands(), threads);
  }
};

std::vector<PlannedLoop> loops_of(const Program& program, std::span<const Work> works) {
  std::vector<PlannedLoop> loops;
  loops.reserve(works.size());
  for (const Work& work : works) loops.push_back({work, {program, work}});
  return loops;
}

/// Stages go band by band if their arrays are larger than the cache, and otherwise whole.
class StagesLauncher final : public Launcher {
 public:
  StagesLauncher(const Program& program, std::span<const Work> works)
      : stages_(loops_of(program, works)) {
    std::vector<const Work*> all;
    for (const Work& work : works) all.push_back(&work);
    if (works.size() > 1) bands_ = make_band_launcher(program, all);
  }

  Index bind(const Geometry& geometry) override {
    Index bytes = bands_ ? bands_->bind(geometry) : 0;
    for (PlannedLoop& stage : stages_) {
      stage.plan(geometry, geometry.threads);
      bytes = std::max(bytes, stage.loop.scratch_bytes());
    }
    return bytes;
  }

  void run(Operands operands, const Workspace& workspace) const override {
    if (bands_ && bands_->applies()) return bands_->run(operands, workspace);
    for (const PlannedLoop& stage : stages_) {
      stage.loop.run(operands.data, workspace);
      operands.data += stage.work.operand_count();
    }
  }

 private:
  std::vector<PlannedLoop> stages_;
  LauncherPointer bands_;
};

/// The threads share out the loops, and each loop runs on one.
class BatchLauncher final : public Launcher {
 public:
  BatchLauncher(const Program& program, const Step& step) : loops_(loops_of(program, step.works)) {}

  Index bind(const Geometry& geometry) override {
    elements_ = 0;
    for (PlannedLoop& each : loops_) {
      each.plan(geometry, 1);
      elements_ += output_count_of(geometry, each.work) * std::ssize(each.work.outputs) * 2;
    }
    return 0;
  }

  void run(Operands operands, const Workspace& workspace) const override {
    const auto count = static_cast<Index>(loops_[0].work.operand_count());
    host::parallel_for(host::threads_for_elements(workspace.threads, elements_), std::ssize(loops_),
                       [&](Index begin, Index end, int) {
                         for (Index k = begin; k < end; ++k)
                           loops_[static_cast<std::size_t>(k)].loop.run(operands.data + k * count,
                                                                        {});
                       });
  }

 private:
  std::vector<PlannedLoop> loops_;
  Index elements_ = 0;  // about as many as they read and write
};

}  // namespace

LoopFunction::LoopFunction(const Program& program, const Work& work) {
  if (!work.function) {
    const DType from = program.node_of(work.inputs[0]).type;
    if (from == program.node_of(work.outputs[0]).type) return;
    instructions_ = from == DType::bf16 ? widening<DType::bf16> : widening<DType::f16>;
    return;
  }
  const auto instructions = program.plan.instructions(*work.function);
  if (dsl::only_reduces(std::ssize(instructions))) return;
  instructions_ = instructions;
  if (!HostBackend::of(program).uses_reference)
    compiled_ = static_cast<const host::TileKernel*>(program.compiled[*work.function]);
}

host::TileFunction LoopFunction::select() {
  if (instructions_.empty()) return {};
  if (compiled_ != nullptr && compiled_->active() != nullptr) return {compiled_->active()};
  if (!interpreter_) interpreter_ = std::make_unique<Interpreter>(instructions_);
  return interpreter_->select();
}

LauncherPointer make_stages_launcher(const Program& program, std::span<const Work> works) {
  return std::make_unique<StagesLauncher>(program, works);
}

LauncherPointer make_batch_launcher(const Program& program, const Step& step) {
  return std::make_unique<BatchLauncher>(program, step);
}

EpilogueLoops::EpilogueLoops(const Program& program, const Step& step) : step_(step) {
  if (step.works.size() > 1) function_.emplace(program, step.works[1]);
  if (step.works.size() > 2)
    tail_ = make_stages_launcher(program, std::span(step.works).subspan(2));
}

Index EpilogueLoops::bind(const Geometry& geometry, Index kernel_bytes) {
  if (!function_) return kernel_bytes;
  const LoopShape shape = epilogue_shape_of(geometry, step_.works[1], step_.epilogue_axes);
  loop_.plan_blocks(function_->select(), shape.space, shape.operands());
  const Index totals_bytes = host::Epilogue::scratch_bytes(loop_, geometry.threads);
  return std::max(totals_bytes + kernel_bytes, tail_ ? tail_->bind(geometry) : 0);
}

}  // namespace etch::detail
