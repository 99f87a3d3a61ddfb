// Attention and its gradient.
#include "../../run/attention.hpp"

#include <etch/kernels/host/attention.hpp>

#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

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
    {opcode<dsl::Attention>, RealTypes::has, attention_contract, attend<host::Attention>},
    {opcode<dsl::AttentionGradient>, RealTypes::has, attention_contract,
     attend<host::AttentionGradient>},
};

}  // namespace

std::span<const Kernel> attention() { return entries; }

}  // namespace etch::detail::host_ops
