// The transforms while tracing: from trees to a sweep over the graph, and back.
#pragma once

#include <etch/detail/trace/call.hpp>
#include <etch/detail/trace/inline_plan.hpp>
#include <etch/dsl/transforms/autodiff.hpp>

namespace etch::detail {

struct RunOnce {
  const CompiledPlan* plan;

  void operator()(Handle* const* inputs, Handle* const* results) const {
    run_once(*plan, {}, inputs, results);
  }
};

/// One differentiation.
class Differentiation {
 public:
  /// Makes variables of the parameters in `part`, which are among the inputs. The `others` only
  /// serve to find the graph.
  constexpr Differentiation(LeafSpan inputs, LeafSpan part, LeafSpan others)
      : inputs_(inputs.data()) {
    if (!find_graph(inputs, graph_) && !find_graph(others, graph_)) {
      advice::pass_the_transform_an_argument_that_comes_from_an_argument_of_jit();
    }
    first_ = graph_->nodes.size;
    ++graph_->open_transforms;
    for (const LeafRef& leaf : part) {
      if (leaf.is_parameter()) leaf.handle->become(dsl::variable(value(leaf)));
      variables_.push(leaf.is_parameter() ? leaf.handle->node : dsl::no_node);
    }
  }

  /// Hands what the function assigned to `State` and to integers, as in an `Rng`, back to the
  /// caller's own tree.
  constexpr void return_state(LeafSpan originals) const {
    for (std::size_t k = 0; k < originals.size(); ++k) {
      if (!inputs_[k].is_parameter()) *originals[k].handle = *inputs_[k].handle;
    }
  }

  /// `gradients` has the structure of the part, and starts as zeros.
  constexpr void reverse(LeafSpan outputs, LeafSpan cotangents, LeafSpan gradients) {
    --graph_->open_transforms;
    dsl::Sweep sweep(graph_, first_, graph_->nodes.size, variables_.data, variables_.size);
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      if (is_floating(outputs[k].info->type)) sweep.seed(value(outputs[k]), value(cotangents[k]));
    }
    sweep.reverse();
    for (int k = 0; k < variables_.size; ++k) {
      if (variables_.data[k] == dsl::no_node) continue;
      Handle& gradient = *gradients[static_cast<std::size_t>(k)].handle;
      gradient.become(sweep.derivative(variable(k)));
      if (!sweep.reaches(variable(k))) gradient.mark = dsl::unreached;
    }
  }

  /// `results` has the structure of the outputs, and starts as zeros.
  constexpr void forward(LeafSpan tangents, LeafSpan outputs, LeafSpan results) {
    --graph_->open_transforms;
    dsl::Sweep sweep(graph_, first_, graph_->nodes.size, variables_.data, variables_.size);
    for (int k = 0; k < variables_.size; ++k) {
      if (variables_.data[k] == dsl::no_node) continue;
      sweep.seed(variable(k), value(tangents[static_cast<std::size_t>(k)]));
    }
    sweep.forward();
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      results[k].handle->become(sweep.derivative(value(outputs[k])));
    }
  }

 private:
  [[nodiscard]] constexpr dsl::Value value(const LeafRef& leaf) const {
    return value_of(graph_, *leaf.handle, *leaf.info);
  }
  [[nodiscard]] constexpr dsl::Value variable(int k) const { return {graph_, variables_.data[k]}; }

  const LeafRef* inputs_;  // with a span here, nvcc would not count the class as literal
  dsl::Graph* graph_ = nullptr;
  dsl::NodeId first_ = dsl::no_node;
  dsl::Vector<dsl::NodeId> variables_;
};

/// The scalar in what a differentiated function returns: all of it, or the first of several.
template <class Value>
constexpr const auto& objective_of(const Value& value) {
  if constexpr (is_tuple<Value>) {
    return std::get<0>(value);
  } else {
    return value;
  }
}

enum class Mode : std::uint8_t { gradient, value_and_gradient, reverse, forward };

template <class F, class X, class... Rest>
using ValueOf = Returned<F, std::remove_cv_t<X>, Rest...>;

/// The part of a tree that is all of it.
struct Whole {
  template <class X>
  constexpr X& operator()(X& tree) const {
    return tree;
  }
};

template <class Part, class X>
using PartOf = decltype(Part{}(std::declval<std::remove_cv_t<X>&>()));

template <Mode M, class Part, class Value, class X>
using Derivative = std::conditional_t<M == Mode::forward, Value, Owned<PartOf<Part, X>>>;

template <Mode M, class Part, class Value, class X>
using Transformed = std::conditional_t<M == Mode::gradient, Derivative<M, Part, Value, X>,
                                       std::pair<Value, Derivative<M, Part, Value, X>>>;

/// Calls `f` on a copy of `x` in which the part's parameters are variables. `seed` is the cotangent
/// or the tangent, and nothing for a gradient.
template <Mode M, class Part, class F, class Seed, class X, class... Rest>
constexpr Transformed<M, Part, ValueOf<F, X, Rest...>, X> differentiate(const F& f,
                                                                        const Seed& seed, X& x,
                                                                        Rest&... rest) {
  using Plain = std::remove_cv_t<X>;
  using Value = ValueOf<F, X, Rest...>;
  auto varied = duplicate<Owned<X>>(recast<Owned<X>>(x));
  const Leaves<leaf_count<X>> inputs(varied);
  decltype(auto) point = recast<Plain>(varied);
  Differentiation sweep(inputs.all(), Leaves<leaf_count<PartOf<Part, X>>>(Part{}(point)).all(),
                        Leaves<leaf_count<Seed, Rest...>>(seed, rest...).all());
  const Value value = call_owned(f, point, rest...);
  if constexpr (!std::is_const_v<X>) sweep.return_state(Leaves<leaf_count<X>>(x).all());

  // With braces here, g++ 12 crashes when it copies an array of modules that hold `State`.
  Derivative<M, Part, Value, X> derivative;
  const Leaves<leaf_count<decltype(derivative)>> results(derivative);
  set_to_zeros(results.all());
  const Leaves<leaf_count<Seed>> seeds(seed);
  if constexpr (M == Mode::forward) {
    sweep.forward(seeds.all(), Leaves<leaf_count<Value>>(value).all(), results.all());
  } else if constexpr (M == Mode::reverse) {
    sweep.reverse(Leaves<leaf_count<Value>>(value).all(), seeds.all(), results.all());
  } else {
    using Objective = std::remove_cvref_t<decltype(objective_of(value))>;
    const Scalar<typename Objective::Element> one = 1;
    sweep.reverse(Leaves<1>(objective_of(value)).all(), Leaves<1>(one).all(), results.all());
  }
  if constexpr (M == Mode::gradient) {
    return duplicate(derivative);
  } else {
    return {Duplicate<Value>{value}, Duplicate<decltype(derivative)>{derivative}};
  }
}

/// A transform of a captureless function, as a function that can be compiled on its own.
template <Mode M, class Part, class F>
struct Differentiated {
  template <class Seed, class X, class... Rest>
  constexpr Transformed<M, Part, ValueOf<F, X, Rest...>, X> operator()(const Seed& seed, X& x,
                                                                       Rest&... rest) const {
    return differentiate<M, Part>(F{}, seed, x, rest...);
  }
};

/// While tracing, adds to the graph. Otherwise runs a plan of its own.
template <Mode M, class Part, class F, class Seed, class X, class... Rest>
ETCH_LOCAL constexpr Transformed<M, Part, ValueOf<F, X, Rest...>, X> transform(const F& f,
                                                                               const Seed& seed,
                                                                               X& x,
                                                                               Rest&... rest) {
  using Result = Transformed<M, Part, ValueOf<F, X, Rest...>, X>;
  if constexpr (Captureless<F> && (Tree<Rest> && ...)) {
    using Source = Call<Differentiated<M, Part, F>, 0, const Seed, X, Rest...>;
    constexpr bool reads_extent = draft<Source>.extent_read.line != 0;
    if (!__builtin_is_constant_evaluated()) {
      if constexpr (reads_extent) refuse_extent_read<draft<Source>.extent_read>();
      return run_with_handles<Result>(RunOnce{&compiled<Source>}, seed, x, rest...);
    }
    const Leaves<leaf_count<Seed, X, Rest...>> inputs(seed, x, rest...);
    dsl::Graph* graph = nullptr;
    if (!reads_extent && find_graph(inputs.all(), graph) &&
        can_inline(plan_of<Source>, *graph, inputs.all(), leaf_count<Seed, X>)) {
      Result result;
      PlanInliner(plan_of<Source>, graph)
          .run(inputs.all(), Leaves<leaf_count<Result>>(result).all());
      return duplicate(result);
    }
  } else if (!__builtin_is_constant_evaluated()) {
    advice::pass_captures_as_arguments();
    return {};
  }
  return differentiate<M, Part>(f, seed, x, rest...);
}

}  // namespace etch::detail
