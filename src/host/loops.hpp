// Fused groups and copies on the host: alone, in stages, in batches, in bands and as epilogues.
#pragma once

#include <etch/kernels/host/epilogue.hpp>

#include "backend.hpp"
#include "interpreter.hpp"

namespace etch::detail {

/// The function of one loop. It is the compiled one if the plan has that for the instruction set in
/// use, and otherwise it is interpreted.
class LoopFunction {
 public:
  LoopFunction(const Program& program, const Work& work);

  /// Nothing for a loop that only copies or reduces. It allocates only the first time.
  host::TileFunction select();

 private:
  std::span<const Index> instructions_;
  const host::TileKernel* compiled_ = nullptr;
  std::unique_ptr<Interpreter> interpreter_;
};

/// For loops that run in order.
LauncherPointer make_stages_launcher(const Program& program, std::span<const Work> works);

/// For the same, where they can run band by band.
LauncherPointer make_band_launcher(const Program& program, const std::vector<const Work*>& works);

LauncherPointer make_batch_launcher(const Program& program, const Step& step);

/// Each piece of a kernel keeps its epilogue's totals for each column, so these must be few.
inline constexpr Index most_reduced_columns = 4096;

/// The works of a step that follow its kernel, if there are any.
class EpilogueLoops {
 public:
  EpilogueLoops(const Program& program, const Step& step);

  /// Gives the scratch bytes of the step, from those of its kernel.
  Index bind(const Geometry& geometry, Index kernel_bytes);

  /// Calls `kernel(workspace, epilogue)`, and then runs what has to wait for all its blocks.
  template <class F>
  void run(Operands operands, const Workspace& workspace, const F& kernel) const {
    if (!function_) return kernel(workspace, host::Epilogue{});
    const Operands own{operands.data + step_.works[0].operand_count()};
    Workspace rest = workspace;
    const host::Epilogue epilogue(loop_, own.data, rest);
    kernel(rest, epilogue);
    epilogue.finish();
    if (tail_) tail_->run({own.data + step_.works[1].operand_count()}, workspace);
  }

 private:
  const Step& step_;
  std::optional<LoopFunction> function_;
  host::Loop loop_;
  LauncherPointer tail_;
};

}  // namespace etch::detail
