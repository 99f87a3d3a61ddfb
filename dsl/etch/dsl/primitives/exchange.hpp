// A weighted mean across processes.
#pragma once

#include <etch/dsl/primitives/source.hpp>
#include <etch/dsl/primitives/structure.hpp>

namespace etch::detail::dsl {

/// The tensors of an exchange travel in buckets of about this many bytes.
inline constexpr Index bucket_bytes = Index{16} << 20;

/// One bucket: from this process's weight and tensors of one element type, to their means.
struct AllReduce : Primitive<Kind::kernel, Derivative::none> {
  static constexpr const char* name = "all_reduce_mean";
  static constexpr bool varies = true;
  static constexpr bool collective = true;
};

/// Replaces each of the tensors by its mean. Their extents are static. Buckets fill from the last
/// tensor, whose gradient comes first, so that the one which must wait longest is the smallest.
constexpr void all_reduce(Value weight, Vector<NodeId>& tensors) {
  Graph* graph = weight.graph;
  const auto tensor = [&](int k) { return Value{graph, tensors.data[k]}; };
  Vector<bool> sent(tensors.size);
  for (int first = tensors.size - 1; first >= 0; --first) {
    if (sent.data[first]) continue;
    const DType type = tensor(first).type();
    Vector<int> bucket;
    Vector<NodeId> operands;
    operands.push(weight.id);
    Index bytes = 0;
    for (int k = first; k >= 0 && bytes < bucket_bytes; --k) {
      if (tensor(k).type() != type) continue;
      sent.data[k] = true;
      bucket.push(k);
      operands.push(tensors.data[k]);
      bytes += tensor(k).shape().count(0, tensor(k).rank()).offset * size_of(type);
    }
    const Node node{opcode<AllReduce>, type, tensor(first).shape_id(), 0, {}};
    const Value call{graph, graph->add_call(node, operands.data, operands.size)};
    tensors.data[first] = call.id;
    for (int r = 1; r < bucket.size; ++r)
      tensors.data[bucket.data[r]] =
          add_result(call, r, type, tensor(bucket.data[r]).shape_id()).id;
  }
}

/// The size of a name in this call, as a double; or 1 if no argument has that name.
constexpr Value size_or_one(Graph* graph, NameId name) {
  Shape counted{};
  for (NodeId id = 1; id < graph->nodes.size && graph->nodes.data[id].op == opcode<Input>; ++id) {
    if (names_of(Value{graph, id}.shape(), graph->extents.definitions()).has(name))
      counted = {1, {named(name)}};
  }
  return element_count(graph, DType::f64, counted);
}

}  // namespace etch::detail::dsl
