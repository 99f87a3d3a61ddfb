// `checkpoint`: a function whose gradient spends time to save memory.
#pragma once

#include <etch/detail/trace/steps.hpp>

namespace etch {
namespace detail {

/// An argument, computed now if it is lazy, so that it is kept and not computed again.
template <class X>
constexpr decltype(auto) computed(X& argument) {
  if constexpr (Expression<X> && !is_tensor<std::remove_cv_t<X>>) {
    return eval(argument);
  } else {
    return argument;
  }
}

template <class X>
constexpr void look_for_graph(const X& argument, dsl::Graph*& graph, bool& found) {
  if constexpr (Tree<X>) found = found || find_graph(Leaves<leaf_count<X>>(argument).all(), graph);
}

constexpr void mark_checkpoint(dsl::Graph* graph, dsl::NodeId first, LeafSpan results) {
  dsl::Vector<dsl::NodeId> nodes;
  for (const LeafRef& leaf : results) nodes.push(leaf.handle->node);
  dsl::checkpoint_results(graph, first, nodes);
  const dsl::NodeId* marked = nodes.data;
  for (const LeafRef& leaf : results) leaf.handle->node = *marked++;
}

template <class F, class... P>
constexpr auto call_checkpointed(const F& f, P&&... arguments) {
  dsl::Graph* graph = nullptr;
  bool traced = false;
  if (__builtin_is_constant_evaluated()) (look_for_graph(arguments, graph, traced), ...);
  const dsl::NodeId first = traced ? graph->nodes.size : dsl::no_node;
  auto result = call_owned(f, arguments...);
  if constexpr (TreeCheck<decltype(result)>::value) {
    if (__builtin_is_constant_evaluated()) {
      const Leaves<leaf_count<decltype(result)>> leaves(result);
      if (traced) mark_checkpoint(graph, first, leaves.all());
      if (!traced && find_graph(leaves.all(), graph))
        advice::pass_the_transform_an_argument_that_comes_from_an_argument_of_jit();
    }
  }
  return duplicate(result);
}

/// What `checkpoint` returns.
template <class F>
struct Checkpointing {
  [[no_unique_address]] F function;

  template <class... Args>
  constexpr auto operator()(Args&&... arguments) const {
    return call_checkpointed(function, computed(arguments)...);
  }
};

template <class F>
struct Innermost<Checkpointing<F>> : Innermost<F> {};

}  // namespace detail

/// The function `f`, but a gradient keeps only what `f` reads, and computes its inside again.
/// Random draws repeat, and what `f` assigns is assigned once.
template <class F>
constexpr detail::Checkpointing<F> checkpoint(F function) {
  return {function};
}

}  // namespace etch
