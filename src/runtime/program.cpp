#include "program.hpp"

#include <algorithm>

namespace etch::detail {
namespace {

/// Far above the shifts and static extents of real shapes, and odd, so that products stay distinct.
constexpr Index nominal_size = 1'000'003;

}  // namespace

Program::Program(dsl::PlanView source, Target kernels)
    : plan(source), target(kernels), nominal(Bindings::nominal(source, nominal_size)) {
  for (dsl::NodeId id = 0; id < plan.node_count(); ++id) nodes.push_back(plan.node(id));
  lower(*this);
  if (target == Target::host) fuse_epilogues(*this);
  schedule(*this);
  find_lifetimes(*this);
  if (target == Target::host) find_chains(*this);
}

ArrayId Program::add_buffer(const Buffer& buffer) {
  buffers.push_back(buffer);
  arrays.push_back({buffer.node, buffers.size() - 1, std::nullopt});
  nominal_views.push_back(dense_view(sizes_view(shape(buffer.node), nominal), buffer.order));
  return arrays.size() - 1;
}

Step Program::copy_step(ArrayId from, Buffer to) {
  to.node = arrays[from].node;
  const Work copy{
      .node = to.node, .space = node(to.node).shape, .inputs = {from}, .outputs = {add_buffer(to)}};
  return {copy, std::nullopt, to.frozen};
}

bool can_overwrite(const Program& program, const Step& step, ArrayId output, BufferId buffer) {
  bool safe = true;
  step.for_each_work([&](const Work& work) {
    const bool writes = std::ranges::find(work.outputs, output) != work.outputs.end();
    for (const ArrayId input : work.inputs) {
      if (program.arrays[input].buffer != buffer) continue;
      safe = safe && writes && work.kind == Work::Kind::loop && work.kernel != dsl::no_kernel &&
             !program.is_reduced(work, output) &&
             program.nominal_views[input].coincides(program.nominal_views[output]) &&
             size_of(program.node_of(input).type) == size_of(program.node_of(output).type);
    }
  });
  return safe;
}

}  // namespace etch::detail
