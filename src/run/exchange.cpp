#include "exchange.hpp"

#include <numeric>

namespace etch::detail {

bool has_exchange(dsl::PlanView plan) {
  for (dsl::NodeId id = 1; id < static_cast<dsl::NodeId>(plan.node_count()); ++id) {
    if (dsl::rules[plan.node(id).op].collective) return true;
  }
  return false;
}

Peers& Peers::required() {
  if (current == nullptr)
    throw Error("all_reduce_mean: there is no mpi::World; make one first, in main");
  return *current;
}

std::uint64_t form_of(DType type, std::span<const Index> counts) {
  return std::accumulate(counts.begin(), counts.end(), mix(0, static_cast<Index>(type)), mix);
}

Bucket bucket_of(const Program& program, const Work& work) {
  Bucket bucket{program.node_of(work.outputs[0]).type, {}};
  for (const ArrayId output : work.outputs)
    bucket.counts.push_back(program.nominal_layouts[output].count());
  return bucket;
}

}  // namespace etch::detail
