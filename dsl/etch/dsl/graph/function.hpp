#pragma once

#include <etch/dsl/graph/graph.hpp>

namespace etch::detail::dsl {

/// A graph with its inputs and outputs.
struct Function {
  Graph graph;
  Vector<NodeId> inputs;
  Vector<NodeId> updates;  // what each input holds in the end
  Vector<NodeId> results;
  Vector<Index> marks;  // these two as in `Section`
  Vector<Index> unsized;
  int frozen_inputs = 0;  // the leading ones

  constexpr Value add_input(DType type, const Shape& shape) {
    const NodeId id =
        graph.add_unique({opcode<Input>, type, graph.pool.intern(shape), inputs.size, {}});
    inputs.push(id);
    updates.push(id);
    return {&graph, id};
  }
};

}  // namespace etch::detail::dsl
