#include "attention.hpp"

#include <algorithm>
#include <cmath>

namespace etch::detail {
namespace {

using Call = AttentionCall;

void list_arrays(AttentionGeometry& result, const dsl::AttentionForm& form) {
  const auto add_if = [&](bool present, std::initializer_list<HeadArray Call::*> arrays) {
    for (const auto array : arrays) {
      if (present) result.arrays[result.count++] = array;
    }
  };
  add_if(true, {&Call::query, &Call::key, &Call::value});
  add_if(form.masked, {&Call::mask});
  add_if(form.drops, {&Call::dropout_keys, &Call::probability});
  add_if(form.continues, {&Call::past});
  add_if(true, {&Call::output, &Call::statistics});
  add_if(result.is_gradient, {&Call::output_gradient, &Call::query_gradient, &Call::key_gradient,
                              &Call::value_gradient});
}

}  // namespace

Contract attention_contract(const Program& program, const dsl::Node& node) {
  const auto form = program.plan.parameters<dsl::Attention>(node);
  const auto id = static_cast<dsl::NodeId>(&node - program.nodes.data());
  const bool widens =
      form.masked && is_16_bit(program.node(program.operands(id)[dsl::AttentionForm::mask]).type);
  const Need need{.order = Order::any, .takes_16_bits = !widens};
  return {need, need, Order::any};
}

AttentionGeometry attention_geometry_of(const Geometry& geometry, const Work& work) {
  const Program& program = geometry.program;
  const dsl::AttentionForm form = program.parameters<dsl::Attention>(work);
  const Layout& query = geometry.layouts[work.inputs[0]];
  const Layout& value = geometry.layouts[work.inputs[2]];
  AttentionGeometry result;
  Call& call = result.call;
  const int heads = call.head_axis = query.rank - 3;
  std::copy_n(query.sizes, heads + 1, call.sizes);
  call.group = std::max<Index>(query.sizes[heads] / std::max<Index>(value.sizes[heads], 1), 1);
  call.queries = query.sizes[heads + 1];
  call.keys = value.sizes[heads + 1];
  call.depth = query.sizes[heads + 2];
  call.width = value.sizes[heads + 2];
  call.scale = form.scaled ? form.scale()
                           : 1 / std::sqrt(static_cast<double>(std::max<Index>(call.depth, 1)));
  call.causal = form.causal;
  result.is_gradient = program.node(work.node).op == opcode<dsl::AttentionGradient>;
  list_arrays(result, form);
  for (std::size_t k = 0; k < result.count; ++k) {
    const Layout& layout = geometry.layouts[work.operand(k)];
    HeadArray& array = call.*result.arrays[k];
    array.type = program.node_of(work.operand(k)).type;
    array.element_bytes = size_of(array.type);
    for (int axis = 0; axis < layout.rank; ++axis)
      array.strides[query.rank - layout.rank + axis] =
          layout.sizes[axis] == 1 ? 0 : layout.strides[axis];
  }
  for (HeadArray* array : {&call.key, &call.value, &call.key_gradient, &call.value_gradient})
    array->has_key_heads = true;
  return result;
}

}  // namespace etch::detail
