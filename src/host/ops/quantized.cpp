// The ops on quantised matrices.
#include <etch/kernels/host/quantized.hpp>

#include "../loops.hpp"
#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

LauncherPointer dequantize(const Program& /*program*/, const Step& step) {
  const std::size_t inputs = step.works[0].inputs.size();
  return launcher_of(
      step, quantized_use_of, [inputs](const QuantizedUse& use, Operands x, const Workspace& w) {
        const Index* indices = x[1];
        host::dequantize(use, x[0], inputs > 1 ? indices : nullptr, x[inputs], w.threads);
      });
}

class LinearLauncher final : public Launcher {
 public:
  LinearLauncher(const Program& program, const Step& step)
      : work_(step.works[0]), epilogue_(program, step) {}

  Index bind(const Geometry& geometry) override {
    use_ = quantized_use_of(geometry, work_);
    return epilogue_.bind(geometry, use_.input_bytes());
  }

  void run(Operands x, const Workspace& workspace) const override {
    epilogue_.run(x, workspace, [&](const Workspace& own, const host::Epilogue& epilogue) {
      host::quantized_linear(use_, x[0], x[1], x[2], own, epilogue);
    });
  }

 private:
  const Work& work_;
  EpilogueLoops epilogue_;
  QuantizedUse use_{};
};

Contract linear_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {.takes_epilogue = true};
}

LauncherPointer multiply(const Program& program, const Step& step) {
  return std::make_unique<LinearLauncher>(program, step);
}

constexpr Kernel entries[] = {
    {opcode<dsl::Dequantize>, TypeSet<DType::f32>::has, all_row_major, dequantize},
    {opcode<dsl::QuantizedLinear>, TypeSet<DType::f32>::has, linear_contract, multiply},
};

}  // namespace

std::span<const Kernel> quantized() { return entries; }

}  // namespace etch::detail::host_ops
