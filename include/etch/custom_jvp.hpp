// A function with a derivative of the user's choosing.
#pragma once

#include <etch/detail/trace/call.hpp>
#include <etch/dsl/graph/region.hpp>
#include <etch/dsl/transforms/linearity.hpp>

namespace etch {

namespace detail {

template <class Value, class Tangent>
constexpr auto check_custom_rule() {
  constexpr bool real = is_tensor<Value> && RealElement<typename Describe<Value>::Element>;
  constexpr bool same = !real || std::is_same_v<Value, Tangent> || !SpecShape<Value>::valid ||
                        !SpecShape<Tangent>::valid;
  static_assert(real, "custom_jvp: the function must return one real tensor");
  static_assert(same, "custom_jvp: the rule must return the shape and type that the function does");
  return std::bool_constant<(real && std::is_same_v<Value, Tangent>)>{};
}

/// Gives `y` the rule as its derivative in the arguments' parameters, and no other.
/// The rule is traced once, as a region that takes `y` and each parameter's tangent.
template <class Y, class F, class Rule, class... P>
constexpr void trace_custom(Y& y, dsl::Graph* graph, const F& f, const Rule& rule,
                            const P&... arguments) {
  constexpr int count = leaf_count<P...>;
  const Leaves<count> inputs(arguments...);
  const auto value = [graph](const LeafRef& leaf) {
    return value_of(graph, *leaf.handle, *leaf.info);
  };

  std::tuple<P...> cut;
  const Leaves<count> cuts(cut);
  for (int k = 0; k < count; ++k)
    cuts.refs[k].handle->become(dsl::stop_gradient(value(inputs.refs[k])));
  y = std::apply([&](const P&... all) { return call_owned(f, all...); }, cut);

  const LeafRef result = Leaves<1>(y).refs[0];
  const dsl::Value plain = value(result);
  dsl::Vector<dsl::NodeId> operands;  // the value, the region, and the parameters
  operands.push(plain.id);
  operands.push(dsl::no_node);
  dsl::Vector<dsl::NodeId> ends;
  result.handle->become(dsl::placeholder(graph, plain.type(), plain.shape_id()));
  ends.push(result.handle->node);

  std::tuple<P...> tangents;
  const Leaves<count> leaves(tangents);
  set_to_zeros(leaves.all());
  dsl::Vector<dsl::NodeId> linear_in;
  for (int k = 0; k < count; ++k) {
    if (!inputs.refs[k].is_parameter()) continue;
    const dsl::Value parameter = value(inputs.refs[k]);
    operands.push(parameter.id);
    leaves.refs[k].handle->become(dsl::placeholder(graph, parameter.type(), parameter.shape_id()));
    ends.push(leaves.refs[k].handle->node);
    linear_in.push(leaves.refs[k].handle->node);
  }
  ++graph->open_transforms;
  const Y slope = std::apply(
      [&](const P&... all) { return Y(rule(arguments..., std::as_const(y), all...)); }, tangents);
  --graph->open_transforms;
  ends.push(value(Leaves<1>(slope).refs[0]).id);
  if (linear_in.size > 0 && !dsl::Linearity(graph, linear_in).holds_for(ends.data[ends.size - 1]))
    advice::the_rule_of_custom_jvp_must_be_linear_in_its_tangents();
  operands.data[1] = dsl::close_region(graph, ends, ends.size - 1).id;
  const dsl::Node node{dsl::opcode<dsl::CustomRule>, plain.type(), plain.shape_id(), 0, {}};
  result.handle->become({graph, graph->add_call(node, operands.data, operands.size)});
}

template <class F, class Rule, class... P>
constexpr auto call_custom(const F& f, const Rule& rule, const P&... arguments) {
  using Y = Returned<F, const P...>;
  if constexpr (decltype(check_custom_rule<
                         Y, Returned<Rule, const P..., const Y, const P...>>())::value) {
    dsl::Graph* graph = nullptr;
    if (__builtin_is_constant_evaluated() &&
        find_graph(Leaves<leaf_count<P...>>(arguments...).all(), graph)) {
      Y y;
      trace_custom(y, graph, f, rule, arguments...);
      return y;
    }
  }
  return call_owned(f, arguments...);
}

/// What `custom_jvp` returns.
template <class F, class Rule>
struct CustomJvp {
  [[no_unique_address]] F function;
  [[no_unique_address]] Rule rule;

  template <class... Args>
  constexpr auto operator()(const Args&... arguments) const {
    return call(parameters_of<F, const Args&...>(), arguments...);
  }

 private:
  template <class... P, class... Args>
  [[nodiscard]] constexpr auto call(TypeList<P...> /*parameters*/, const Args&... arguments) const {
    if constexpr (CallCheck<TypeList<const P...>, TypeList<Args...>>::value) {
      return call_custom<F, Rule, Owned<P>...>(function, rule, pass<const Owned<P>>(arguments)...);
    } else {
      return Tensor<float, Invalid{}>{};
    }
  }
};

template <class F, class Rule>
struct Innermost<CustomJvp<F, Rule>> : Innermost<F> {};

}  // namespace detail

/// A function that computes `f`, which takes trees and returns one tensor, and whose derivative is
/// `rule(arguments..., result, tangents...)`. The rule gives the result's tangent, and must be
/// linear in the tangents, or it does not compile. Reverse mode and higher orders follow from it.
template <class F, class Rule>
constexpr detail::CustomJvp<F, Rule> custom_jvp(F function, Rule rule) {
  return {function, rule};
}

}  // namespace etch
