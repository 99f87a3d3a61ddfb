// Tells a gradient that the function never reached from one that it computed to be zero. Optimizers
// leave the parameter of the first alone, as PyTorch does where a gradient is `None`.
#pragma once

#include <etch/dsl/primitives/source.hpp>
#include <initializer_list>

namespace etch::detail::dsl {

/// At run time, one of the two constants. While tracing, a gradient may also come from arguments,
/// whose marks only the call knows. In general a mark is therefore 1 more than a `ListId`, and
/// holds if all the arguments on that list are unreached.
using Mark = int;

inline constexpr Mark reached = 0;
inline constexpr Mark unreached = empty_list + 1;

constexpr Mark mark_of_input(Value input) {
  const Index number = input.attribute();
  return input.graph->pool.intern(&number, 1) + 1;
}

/// The mark that holds where both do, if neither is one of the constants.
constexpr Mark join_marks(Graph* graph, Mark a, Mark b) {
  Vector<Index> inputs;
  for (const Mark mark : {a, b}) {
    const Index* list = graph->pool.words.data + (mark - 1);
    for (Index k = 1; k <= list[0]; ++k) inputs.push(list[k]);
  }
  return graph->pool.intern(inputs.data, inputs.size) + 1;
}

/// A bool for each of the marks, in this shape: whether it holds.
constexpr Value marks_hold(Graph* graph, const Index* marks, int count, ListId shape) {
  const ListId list = graph->pool.intern(marks, count);
  return {graph, graph->add({opcode<Unreached>, DType::boolean, shape, list, {}})};
}

}  // namespace etch::detail::dsl
