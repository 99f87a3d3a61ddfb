// Attention and its gradient.
#include "../../run/attention.hpp"

#include <etch/kernels/cuda/attention.hpp>

#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

/// Tensor cores round the weights. That is allowed where the function rounds attention's result.
bool may_round(const Program& program, const Work& work, dsl::NodeId result) {
  const DType type = program.node_of(work.inputs[0]).type;
  return is_16_bit(type) &&
         is_any_rounded(program, type, [result](dsl::NodeId id) { return id == result; });
}

LauncherPointer attend(const Program& program, const Step& step) {
  const DeviceBackend& backend = DeviceBackend::of(program);
  const auto run = [&backend, rounds = may_round(program, step.works[0], step.works[0].node),
                    arrivals = backend.take_counters(attention_arrivals)](
                       const AttentionGeometry& g, Operands x, const Workspace& w) {
    cuda::attention(
        {g.with(x), rounds, backend.context.stream, w.scratch, backend.counters(arrivals)});
  };
  return launcher_of(step, attention_geometry_of, run,
                     [](const AttentionGeometry& g) { return attention_scratch_bytes(g.call); });
}

LauncherPointer differentiate(const Program& program, const Step& step) {
  const Work& work = step.works[0];
  const auto output =
      static_cast<std::size_t>(program.parameters<dsl::Attention>(work).operand_count());
  const auto run = [&c = context_of(program),
                    rounds = may_round(program, work, program.operands(work.node)[output])](
                       const AttentionGeometry& g, Operands x, const Workspace& w) {
    attention_gradient({g.with(x), rounds, c.stream, w.scratch, nullptr});
  };
  return launcher_of(step, attention_geometry_of, run, [](const AttentionGeometry& g) {
    return attention_gradient_scratch_bytes(g.call);
  });
}

constexpr Kernel entries[] = {
    {opcode<dsl::Attention>, RealTypes::has, attention_contract, attend},
    {opcode<dsl::AttentionGradient>, RealTypes::has, attention_contract, differentiate},
};

}  // namespace

std::span<const Kernel> attention() { return entries; }

}  // namespace etch::detail::cuda::ops
