#include "program.hpp"

#include <algorithm>

namespace etch::detail {
Program::Program(const CompiledPlan& source, const Backend& target, bool in_loop)
    : plan(source.plan),
      compiled(source.kernels),
      backend(target),
      is_body(in_loop),
      nominal(Bindings::nominal(plan)) {
  for (dsl::NodeId id = 0; id < plan.node_count(); ++id) nodes.push_back(plan.node(id));
  for (const Index id : plan.section(dsl::Section::lists))
    operand_lists_.push_back(static_cast<dsl::NodeId>(id));
  lower(*this);
  narrow_results(*this);
  fuse_epilogues(*this);
  schedule(*this);
  form_batches(*this);
  find_lifetimes(*this);
  if (backend.traits.runs_on_threads) find_bands(*this);
}

std::span<const dsl::NodeId> Program::operands(dsl::NodeId id) const {
  const dsl::Node& own = node(id);
  const dsl::NodeId* first = own.operands[dsl::max_arity] == 0
                                 ? own.operands
                                 : operand_lists_.data() + own.operands[dsl::max_arity];
  const dsl::NodeId* end = first;
  while (*end != dsl::no_node) ++end;
  return {first, end};
}

bool Program::is_frozen(dsl::NodeId id) const {
  return std::ranges::binary_search(plan.section(dsl::Section::frozen), id);
}

bool Program::is_uniform(const Work& work, std::size_t k) const {
  return work.function && k < work.inputs.size() && work.frames[k] == dsl::empty_list;
}

Layout Program::in_space(const Work& work, std::size_t k, const Bindings& sizes,
                         const std::vector<Layout>& layouts) const {
  const dsl::Shape frame = plan.shape(work.frames[k]);
  const Layout framed = layouts[work.operand(k)].broadcast_to(sizes_layout(frame, sizes));
  if (work.frames[k] == work.space) return framed;
  // Axes are matched by their extents as formulas. Sizes of 0 and 1 would make that ambiguous.
  const dsl::Shape space = plan.shape(work.space);
  Layout result = sizes_layout(space, sizes);
  result.offset = framed.offset;
  int axis = space.rank;
  for (int own = frame.rank - 1; own >= 0; --own) {
    Index stride = framed.strides[own];
    for (dsl::Dim covered = dsl::fixed(1); covered != frame.dims[own];) {
      covered = covered * space.dims[--axis];
      result.strides[axis] = stride;
      stride = wrapping_product(stride, result.sizes[axis]);
    }
  }
  return result;
}

std::vector<BufferId> Program::prerequisites(const Step& step) const {
  std::vector<BufferId> needed;
  for (const Work& work : step.works) {
    for (const ArrayId input : work.inputs) {
      needed.push_back(arrays[input].buffer);
      needed.insert(needed.end(), arrays[input].after.begin(), arrays[input].after.end());
    }
  }
  std::ranges::sort(needed);
  needed.erase(std::ranges::unique(needed).begin(), needed.end());
  for (const Work& work : step.works) {
    for (const ArrayId output : work.outputs) std::erase(needed, arrays[output].buffer);
  }
  return needed;
}

ArrayId Program::add_buffer(const Buffer& buffer) {
  buffers.push_back(buffer);
  arrays.push_back({buffer.node, buffers.size() - 1, std::nullopt});
  nominal_layouts.push_back(sizes_layout(shape(buffer.node), nominal).dense(buffer.order));
  return arrays.size() - 1;
}

Step Program::copy_step(ArrayId from, Buffer to) {
  if (to.node == dsl::no_node) to.node = arrays[from].node;
  const dsl::ListId space = node(to.node).shape;
  const Work copy{
      .inputs = {from}, .outputs = {add_buffer(to)}, .space = space, .frames = {space, space}};
  return {{copy}, to.frozen};
}

bool can_overwrite(const Program& program, const Step& step, ArrayId output, BufferId buffer) {
  const Work& writer = *std::ranges::find_if(
      step.works, [&](const Work& work) { return std::ranges::count(work.outputs, output) > 0; });
  const auto result =
      static_cast<std::size_t>(std::ranges::find(writer.outputs, output) - writer.outputs.begin());
  const auto is_safe = [&](const Work& reader, std::size_t k) {
    const ArrayId input = reader.inputs[k];
    if (size_of(program.node_of(input).type) != size_of(program.node_of(output).type)) return false;
    if (writer.kind == Work::Kind::primitive) {
      return &reader == &writer && writer.contract.overwrites == k - result &&
             program.nominal_layouts[input].coincides(program.nominal_layouts[output]);
    }
    return writer.function && !program.is_reduced(writer, output) && reader.function &&
           (step.is_batch ? &reader == &writer : &reader <= &writer) &&
           reader.space == writer.space &&
           program.in_space(reader, k).coincides(
               program.in_space(writer, writer.inputs.size() + result));
  };
  for (const Work& reader : step.works) {
    for (std::size_t k = 0; k < reader.inputs.size(); ++k) {
      if (program.arrays[reader.inputs[k]].buffer == buffer && !is_safe(reader, k)) return false;
    }
  }
  return true;
}

}  // namespace etch::detail
