// The steps that are strided loops: fused groups, copies, concatenation and padding.
#include <algorithm>

#include "launchers.hpp"

namespace etch::detail {
namespace {

class LoopLauncher final : public Launcher {
 public:
  LoopLauncher(const Work& work, const void* const* kernels)
      : work_(work), loop_(make_loop(work, kernels)) {}

  Index bind(const Geometry& geometry) override {
    const LoopShape shape = loop_shape_of(geometry, work_);
    loop_.plan(shape.space, shape.operands(), geometry.threads);
    return loop_.scratch_bytes();
  }

  void run(Operands operands, const Workspace& workspace) const override {
    loop_.run(operands.data, workspace);
  }

 private:
  const Work& work_;
  host::Loop loop_;
};

class StripeLauncher final : public Launcher {
 public:
  explicit StripeLauncher(const Work& work) : work_(work), loops_(work.inputs.size()) {}

  Index bind(const Geometry& geometry) override {
    stripes_ = stripes_of(geometry, work_);
    for (std::size_t k = 0; k < loops_.size(); ++k) {
      const LoopShape& copy = stripes_.parts[k].copy;
      loops_[k].plan(copy.space, copy.operands(), geometry.threads);
    }
    return 0;
  }

  void run(Operands operands, const Workspace& workspace) const override {
    std::byte* output = operands[loops_.size()];
    std::fill_n(output, stripes_.zeroed_bytes, std::byte{});
    for (std::size_t k = 0; k < loops_.size(); ++k) {
      std::byte* const ends[] = {operands[k], output + stripes_.parts[k].offset};
      loops_[k].run(ends, workspace);
    }
  }

 private:
  const Work& work_;
  std::vector<host::Loop> loops_;
  Stripes stripes_;
};

}  // namespace

host::Loop make_loop(const Work& work, const void* const* kernels) {
  const void* kernel = work.kernel == dsl::no_kernel ? nullptr : kernels[work.kernel];
  return host::Loop(static_cast<const host::TileKernel*>(kernel));
}

EpilogueLoop::EpilogueLoop(const Step& step, const void* const* kernels)
    : step_(step), loop_(step.epilogue ? make_loop(*step.epilogue, kernels) : host::Loop()) {}

void EpilogueLoop::bind(const Geometry& geometry) {
  if (!step_.epilogue) return;
  const LoopShape shape = loop_shape_of(geometry, *step_.epilogue, step_.work.outputs[0]);
  loop_.plan_blocks(shape.space, shape.operands());
}

host::Epilogue EpilogueLoop::on(Operands operands) const {
  return step_.epilogue ? host::Epilogue{&loop_, operands.data + 3} : host::Epilogue{};
}

std::unique_ptr<Launcher> make_loop_launcher(const Program& program, const Step& step,
                                             const void* const* kernels) {
  if (step.work.kind == Work::Kind::loop) return std::make_unique<LoopLauncher>(step.work, kernels);
  if (!is_one_of<dsl::Pad, dsl::Concat>(program.node(step.work.node))) return nullptr;
  return std::make_unique<StripeLauncher>(step.work);
}

}  // namespace etch::detail
