// A weighted mean across processes. All the tensors of one exchange are first chained together, so
// that they can travel at once and nothing that needs one result is fused with what makes another.
#pragma once

#include <etch/dsl/primitives/source.hpp>

namespace etch::detail::dsl {

/// (the chain so far, a tensor) to a longer chain. A chain begins with this process's weight.
struct Offer : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "offer";
};

/// (a tensor, a chain that holds it) to its mean.
struct AllReduce : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "all_reduce_mean";
};

constexpr Value offer(Value chain, Value x) { return emit(opcode<Offer>, empty_list, 0, chain, x); }
constexpr Value all_reduce(Value x, Value chain) {
  return emit(opcode<AllReduce>, x.shape_id(), 0, x, chain);
}

/// The size of a name in this call, as a double; or 1 if no argument has that name.
constexpr Value size_or_one(Graph* graph, NameId name) {
  for (NodeId id = 1; id < graph->nodes.size && graph->nodes.data[id].op == opcode<Input>; ++id) {
    const Names names = names_of(Value{graph, id}.shape());
    if (names.find(name) == names.count) continue;
    const ListId counted = graph->pool.intern({1, {named(name)}});
    return {graph, graph->add({opcode<ElementCount>, DType::f64, empty_list, counted, {}})};
  }
  return constant(graph, DType::f64, constant_bits(DType::f64, 1));
}

}  // namespace etch::detail::dsl
