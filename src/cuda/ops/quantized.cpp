// The ops on quantised matrices.
#include <etch/kernels/cuda/quantized.hpp>

#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

LauncherPointer expand(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program), inputs = step.works[0].inputs.size()](
                       const QuantizedUse& use, Operands x, const Workspace&) {
    const Index* indices = x[1];
    dequantize(c, use, x[0], inputs > 1 ? indices : nullptr, x[inputs]);
  };
  return launcher_of(step, quantized_use_of, run);
}

LauncherPointer multiply(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program)](const QuantizedUse& use, Operands x,
                                              const Workspace& w) {
    quantized_linear(c, use, x[0], x[1], x[2], w.scratch);
  };
  return launcher_of(step, quantized_use_of, run,
                     [](const QuantizedUse& use) { return use.input_bytes(); });
}

constexpr Kernel entries[] = {
    {opcode<dsl::Dequantize>, TypeSet<DType::f32>::has, all_row_major, expand},
    {opcode<dsl::QuantizedLinear>, TypeSet<DType::f32>::has, all_row_major, multiply},
};

}  // namespace

std::span<const Kernel> quantized() { return entries; }

}  // namespace etch::detail::cuda::ops
