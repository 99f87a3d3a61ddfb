// A function with a derivative of the user's choosing.
#pragma once

#include <etch/detail/call.hpp>
#include <etch/dsl/linearity.hpp>

namespace etch {

namespace detail {

template <class Value, class Tangent>
constexpr auto check_custom_rule() {
  constexpr bool real =
      is_tensor<Value> && std::is_floating_point_v<typename Describe<Value>::Element>;
  constexpr bool same = !real || std::is_same_v<Value, Tangent> || !SpecShape<Value>::valid ||
                        !SpecShape<Tangent>::valid;
  static_assert(real, "custom_jvp: the function must return one float or double tensor");
  static_assert(same, "custom_jvp: the rule must return the shape and type that the function does");
  return std::bool_constant<(real && std::is_same_v<Value, Tangent>)>{};
}

/// Gives `y` the rule as its derivative in the arguments' parameters, and no other.
/// The rule is traced once, on a variable for each parameter's tangent.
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
  dsl::Vector<dsl::NodeId> attached;
  for (int k = 0; k < count; ++k) {
    if (!inputs.refs[k].is_parameter()) continue;
    result.handle->become(dsl::CustomRule::attach(value(result), value(inputs.refs[k])));
    attached.push(result.handle->node);
  }

  std::tuple<P...> tangents;
  const Leaves<count> leaves(tangents);
  set_to_zeros(leaves.all());
  dsl::Vector<dsl::NodeId> variables;
  for (const LeafRef& leaf : leaves.all()) {
    if (!leaf.is_parameter()) continue;
    leaf.handle->become(dsl::variable(value(leaf)));
    variables.push(leaf.handle->node);
  }
  const Y slope = std::apply(
      [&](const P&... all) { return Y(rule(arguments..., std::as_const(y), all...)); }, tangents);
  const dsl::Value end = value(Leaves<1>(slope).refs[0]);
  if (variables.size > 0 && !dsl::Linearity(graph, variables).holds_for(end.id))
    advice::the_rule_of_custom_jvp_must_be_linear_in_its_tangents();
  for (int k = 0; k < variables.size; ++k)
    dsl::CustomRule::set_ends({graph, attached.data[k]}, {graph, variables.data[k]}, end);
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
    if constexpr (decltype(check_call<TypeList<const P...>, TypeList<Args...>>())::value) {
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
