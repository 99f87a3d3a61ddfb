// Attention and its gradient.
#include "../../run/attention.hpp"

#include <etch/kernels/cuda/attention.hpp>

#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

LauncherPointer attend(const Program& program, const Step& step) {
  return launcher_of(
      step, attention_geometry_of,
      [&c = context_of(program)](const AttentionGeometry& g, Operands x, const Workspace&) {
        cuda::attention(c, g.with(x));
      });
}

LauncherPointer differentiate(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program)](const AttentionGeometry& g, Operands x,
                                              const Workspace& w) {
    attention_gradient(c, g.with(x), w.scratch);
  };
  return launcher_of(step, attention_geometry_of, run, [](const AttentionGeometry& g) {
    return attention_gradient_scratch_bytes(g.call);
  });
}

constexpr Kernel entries[] = {
    {opcode<dsl::Attention>, RealTypes::has, any_strides, attend},
    {opcode<dsl::AttentionGradient>, RealTypes::has, any_strides, differentiate},
};

}  // namespace

std::span<const Kernel> attention() { return entries; }

}  // namespace etch::detail::cuda::ops
