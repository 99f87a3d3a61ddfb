// Attention and its gradient.
#include "../../run/attention.hpp"

#include <etch/kernels/host/attention.hpp>

#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

/// A real mask is the only operand that the kernels cannot read in 16 bits.
Contract contract(const Program& program, const dsl::Node& node) {
  const auto form = program.plan.parameters<dsl::Attention>(node);
  const auto id = static_cast<dsl::NodeId>(&node - program.nodes.data());
  const bool widens =
      form.masked && is_16_bit(program.node(program.operands(id)[dsl::AttentionForm::mask]).type);
  const Need need{.order = Order::any, .takes_16_bits = !widens};
  return {need, need, Order::any};
}

template <template <class> class Of>
LauncherPointer attend(const Program& program, const Step& step) {
  return RealTypes::visit(result_type(program, step), [&]<class T>(T) {
    return launcher_of(
        step, attention_geometry_of,
        [](const AttentionGeometry& g, Operands x, const Workspace& w) {
          Of<T>::run(g.with(x), w);
        },
        [](const AttentionGeometry& g, int threads) {
          return Of<T>::scratch_bytes(g.call, threads);
        });
  });
}

constexpr Kernel entries[] = {
    {opcode<dsl::Attention>, RealTypes::has, contract, attend<host::Attention>},
    {opcode<dsl::AttentionGradient>, RealTypes::has, contract, attend<host::AttentionGradient>},
};

}  // namespace

std::span<const Kernel> attention() { return entries; }

}  // namespace etch::detail::host_ops
