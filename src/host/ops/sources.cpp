// The ops whose values come from outside the graph: a generator, or the other processes.
#include <etch/kernels/host/random_fill.hpp>

#include "../../run/exchange.hpp"
#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

LauncherPointer random(const Program& program, const Step& step) {
  const DType type = result_type(program, step);
  const Distribution distribution = program.parameters<dsl::Random>(step.works[0]);
  return launcher_of(step, output_count_of, [=](Index count, Operands x, const Workspace& w) {
    const Index* seed = x[0];
    const Index* draw = x[1];
    host::random_fill(type, distribution, *seed, *draw, x[2], count, w.threads);
  });
}

LauncherPointer all_reduce(const Program& program, const Step& step) {
  return launcher_of(
      step, output_count_of,
      [bucket = bucket_of(program, step.works[0])](Index, Operands x, const Workspace&) {
        const double* weight = x[0];
        Peers::required().average(bucket.type, *weight, bucket.counts, x.data + 1,
                                  x.data + 1 + bucket.counts.size());
      });
}

constexpr Kernel entries[] = {
    {opcode<dsl::Random>, RealTypes::has, all_row_major, random},
    {opcode<dsl::AllReduce>, RealTypes::has, exchange_contract, all_reduce},
};

}  // namespace

std::span<const Kernel> sources() { return entries; }

}  // namespace etch::detail::host_ops
