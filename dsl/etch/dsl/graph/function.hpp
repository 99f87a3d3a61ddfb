#pragma once

#include <etch/dsl/graph/graph.hpp>

namespace etch::detail::dsl {

/// Where the values of a plan come from, and where they go.
struct Ends {
  Vector<NodeId> inputs;
  Vector<NodeId> updates;  // what each input holds in the end
  Vector<NodeId> results;
  int frozen_inputs = 0;  // the leading ones
};

/// A graph with its inputs and outputs.
struct Function : Ends {
  Graph graph;
  Vector<Index> marks;  // these three as in `Section`
  Vector<Index> unsized;
  Vector<Index> trees;
  bool is_small = false;  // whether it has few elements, though its extents do not show that

  constexpr Function() = default;

  /// The plan is written straight into `buffer`, for as long as it fits.
  constexpr Function(Index* buffer, int capacity) : graph(buffer, capacity) {}

  constexpr Value add_input(DType type, const Shape& shape) {
    const NodeId id = graph.add_unique(input_node(type, graph.pool.intern(shape), inputs.size));
    inputs.push(id);
    updates.push(id);
    return {&graph, id};
  }

  static constexpr Node input_node(DType type, ListId shape, int number) {
    return {opcode<Input>, type, shape, number, {}};
  }
};

}  // namespace etch::detail::dsl
