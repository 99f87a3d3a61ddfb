// A function with a derivative of the user's choosing.
#pragma once

#include <etch/detail/call.hpp>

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
///
/// The rule is traced once for each parameter, on a variable for its tangent and zeros for the
/// rest.
template <class Y, class F, class Rule, class... P>
constexpr Y trace_custom(dsl::Graph* graph, const F& f, const Rule& rule, const P&... arguments) {
  constexpr int count = leaf_count<P...>;
  const Leaves<count> inputs(arguments...);
  const auto value = [graph](const LeafRef& leaf) {
    return value_of(graph, *leaf.handle, *leaf.info);
  };

  std::tuple<P...> cut;
  const Leaves<count> cuts(cut);
  for (int k = 0; k < count; ++k)
    cuts.refs[k].handle->become(dsl::stop_gradient(value(inputs.refs[k])));
  Y y = std::apply([&](const P&... all) { return call_owned(f, all...); }, cut);

  const LeafRef result = Leaves<1>(y).refs[0];
  dsl::NodeId marks[count + 1] = {};
  for (int k = 0; k < count; ++k) {
    if (!inputs.refs[k].is_parameter()) continue;
    result.handle->become(dsl::CustomRule::attach(value(result), value(inputs.refs[k])));
    marks[k] = result.handle->node;
  }
  for (int k = 0; k < count; ++k) {
    if (marks[k] == dsl::no_node) continue;
    std::tuple<P...> tangents;
    const LeafRef leaf = Leaves<count>(tangents).refs[k];
    const dsl::Value tangent = dsl::variable(value(leaf));
    leaf.handle->become(tangent);
    const Y slope = std::apply(
        [&](const P&... all) { return Y(rule(arguments..., std::as_const(y), all...)); }, tangents);
    dsl::CustomRule::set_ends({graph, marks[k]}, tangent, value(Leaves<1>(slope).refs[0]));
  }
  return y;
}

template <class F, class Rule, class... P>
constexpr auto call_custom(const F& f, const Rule& rule, const P&... arguments) {
  using Y = Returned<F, const P...>;
  if constexpr (decltype(check_custom_rule<
                         Y, Returned<Rule, const P..., const Y, const P...>>())::value) {
    dsl::Graph* graph = nullptr;
    if (__builtin_is_constant_evaluated() &&
        find_graph(Leaves<leaf_count<P...>>(arguments...).all(), graph)) {
      return trace_custom<Y>(graph, f, rule, arguments...);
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
/// linear in the tangents. Reverse mode and higher orders follow from it.
template <class F, class Rule>
constexpr detail::CustomJvp<F, Rule> custom_jvp(F function, Rule rule) {
  return {function, rule};
}

}  // namespace etch
