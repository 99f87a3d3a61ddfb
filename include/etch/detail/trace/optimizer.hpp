// What the optimizers share.
#pragma once

#include <etch/detail/tree/leaves.hpp>
#include <etch/dsl/formulas/optimizers.hpp>
#include <etch/module.hpp>
#include <etch/ops/pointwise.hpp>

namespace etch::detail {

template <class Module, class Given>
constexpr auto check_step() {
  constexpr bool same = std::is_same_v<Owned<Given>, Owned<Module>>;
  constexpr bool writable = !same || refers_to_writable<Given>;
  static_assert(same, "step: the parameters are not of the type that the optimizer was made for");
  static_assert(writable, "step: it needs the parameters themselves, not const and not a copy");
  return std::bool_constant<(same && writable)>{};
}

template <class T>
constexpr int count_parameters() {
  if constexpr (is_tensor<T>) {
    return !is_state<T> && std::is_floating_point_v<typename T::Element> ? 1 : 0;
  } else {
    const int each = []<class... Children>(TypeList<Children...>) {
      return (count_parameters<Children>() + ... + 0);
    }(child_types<T>());
    if constexpr (is_array<T>) return each * static_cast<int>(std::tuple_size_v<T>);
    return each;
  }
}

/// A formula of the optimizers, whose result has the type of its first operand.
template <auto Formula, class X, class... Operands>
constexpr X compute(const X& first, const Operands&... operands) {
  return make(CheckedLike<X, ShapeOf<X>, Formula>{}, first, operands...);
}

/// Changes the tensors that belong to one parameter, unless its gradient is marked as unreached.
class Update {
 public:
  constexpr Update(const Handle& parameter, const Handle& gradient)
      : parameter_(&parameter), graph_(gradient.graph), mark_(gradient.current_mark()) {}

  /// False if the gradient is already known to be unreached.
  [[nodiscard]] constexpr bool may_apply() const { return mark_ != dsl::unreached; }

  /// Gives state that has not been used yet the parameter's sizes. Under `jit`, the call does.
  constexpr void size(Handle& state) const {
    if (__builtin_is_constant_evaluated() || !state.is_unsized()) return;
    for (int k = 0; k < max_names; ++k) state.sizes[k] = parameter_->sizes[k];
  }

  template <class X>
  constexpr void assign(X& target, const X& value) const {
    assign(Access::handle(target), Access::handle(value), info_for<X>());
  }

 private:
  constexpr void assign(Handle& target, const Handle& value, const TensorInfo& info) const {
    if (mark_ == dsl::reached) {
      target = value;
      return;
    }
    const Index mark = mark_;
    target.become(dsl::select(dsl::marks_hold(graph_, &mark, 1, dsl::empty_list),
                              value_of(graph_, target, info), value_of(graph_, value, info)));
  }

  const Handle* parameter_;
  dsl::Graph* graph_;
  dsl::Mark mark_;
};

/// Gives `flags` a bool for each parameter of `gradients`: whether it is unreached. False, and
/// nothing is set, if none can be.
constexpr bool find_unreached(LeafSpan gradients, Handle& flags, const TensorInfo& info) {
  dsl::Vector<Index> marks;
  dsl::Graph* graph = nullptr;
  bool any = false;
  for (const LeafRef& leaf : gradients) {
    if (!leaf.is_parameter()) continue;
    marks.push(leaf.handle->current_mark());
    if (marks.data[marks.size - 1] == dsl::reached) continue;
    graph = leaf.handle->graph;
    any = true;
  }
  if (any && __builtin_is_constant_evaluated()) {
    flags.become(dsl::marks_hold(graph, marks.data, marks.size, graph->pool.intern(info.shape)));
  } else if (any) {
    auto* elements = static_cast<bool*>(fresh_data(flags, info));
    for (int k = 0; k < marks.size; ++k) elements[k] = marks.data[k] != dsl::reached;
  }
  return any;
}

template <class X>
constexpr dsl::Value emit_element(LeafReader& reader) {
  const dsl::Value all = reader.next(info_for<X>());
  const Index k = reader.next_leaf().number.i64;
  return dsl::reshape_to(dsl::slice(all, {4, {0, k, k + 1, 1}}), dsl::empty_list);
}

/// One element of a vector. Unlike `slice`, it makes no new type for each position.
template <class T, int Count>
constexpr Scalar<T> element_at(const Tensor<T, Count>& vector, Index k) {
  if (!__builtin_is_constant_evaluated()) return vector(k);
  Scalar<T> element;
  Handles<2> leaves;
  leaves.handles[0] = Access::handle(vector);
  leaves.handles[1].set_number(k);
  record(Access::handle(element), emit_element<Tensor<T, Count>>, leaves.handles, 2);
  return element;
}

}  // namespace etch::detail
