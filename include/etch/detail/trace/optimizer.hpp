// What the optimizers share. An update is instantiated for each element type, and not for each
// shape.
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

/// The parameters of a tree, or only those with elements of type `Only`.
template <class T, class Only = void>
constexpr int count_parameters() {
  if constexpr (is_tensor<T>) {
    using Element = typename T::Element;
    const bool wanted = std::is_void_v<Only> || std::is_same_v<Element, Only>;
    return wanted && !is_state<T> && is_floating(dtype_of<Element>) ? 1 : 0;
  } else {
    const int each = []<class... Children>(TypeList<Children...>) {
      return (count_parameters<Children, Only>() + ... + 0);
    }(child_types<T>());
    if constexpr (is_array<T>) return each * static_cast<int>(std::tuple_size_v<T>);
    return each;
  }
}

template <class Module>
inline constexpr bool has_16_bit_parameters =
    count_parameters<Module, bfloat16>() + count_parameters<Module, float16>() > 0;

template <class X>
using WidenedTensor =
    TensorWith<std::conditional_t<Real16<typename X::Element>, float, typename X::Element>,
               ShapeOf<X>>;

template <class... Tensors>
std::tuple<WidenedTensor<Tensors>...> widened_tuple(TypeList<Tensors...>);

template <class Module>
struct Accumulate {
  using Type = Module;
};

template <class Module>
  requires has_16_bit_parameters<Module>
struct Accumulate<Module> {
  using Type = decltype(widened_tuple(tensor_types<Module>()));
};

/// A running average of each tensor of a module. In 16 bits, its small steps would round to none.
/// So for a module that has such parameters, it is a tuple of the tensors, with floats for those.
template <class Module>
using Averages = typename Accumulate<Owned<Module>>::Type;

template <class Module, DType Type, class F>
constexpr void visit_parameter_type(const F& f) {
  if constexpr (count_parameters<Module, TypeOf<Type>>() > 0) f(TypeOf<Type>{});
}

/// Calls `f` with a zero of each element type that the module's parameters have.
template <class Module, class F, DType... Types>
constexpr void for_each_parameter_type(const F& f, TypeSet<Types...> /*types*/) {
  (visit_parameter_type<Module, Types>(f), ...);
}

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

/// An update of one parameter, as a function of its tensors, its gradient and the hyperparameters.
/// Outside `jit`, every shape runs as one long axis.
template <class Rule, class T, class... Numbers>
struct Update {
  static constexpr int tensor_count = Rule::tensor_count;
  static constexpr int count = tensor_count + 1 + sizeof...(Numbers);
  static constexpr int capacity = 1024;

  static constexpr void trace(dsl::Function& function) {
    LeafReader inputs(function);
    dsl::Value values[count];
    compute(inputs, info_for<Tensor<T, length>>(), values);
    for (int k = 0; k < tensor_count; ++k) function.updates.data[k] = values[k].id;
  }

  /// While tracing. `leaves` are the inputs, and `tensors` what is assigned.
  static constexpr void record(Handle* const* tensors, const Handle* leaves,
                               const TensorInfo& info) {
    const Handle* traced = leaves;
    while (traced != leaves + count && traced->node == dsl::no_node) ++traced;
    if (traced == leaves + count) {
      record_constants(tensors, leaves, std::make_integer_sequence<int, tensor_count>{});
      return;
    }
    dsl::Graph* graph = traced->graph;
    LeafReader reader(graph, leaves);
    dsl::Value values[count];
    compute(reader, info, values);
    const Index mark = leaves[tensor_count].current_mark();
    for (int k = 0; k < tensor_count; ++k) {
      if (mark != dsl::reached) {
        values[k] = dsl::select(dsl::marks_hold(graph, &mark, 1, dsl::empty_list),
                                value_of(graph, leaves[k], typed_for(k, info)), values[k]);
      }
      tensors[k]->become(values[k]);
    }
  }

 private:
  /// `info` with the element type of input `k`.
  static constexpr decltype(auto) typed_for(int k, const TensorInfo& info) {
    if constexpr (Real16<T>) {
      TensorInfo own = info;
      own.type = k == 0 || k == tensor_count ? dtype_of<T> : DType::f32;
      return own;
    } else {
      return info;
    }
  }

  static constexpr void compute(LeafReader& reader, const TensorInfo& info, dsl::Value* values) {
    int k = 0;
    for (; k <= tensor_count; ++k) values[k] = dsl::widened(reader.next(typed_for(k, info)));
    ((values[k++] = reader.next(info_of<Numbers, Extents<>>)), ...);
    Rule::apply(values, values[tensor_count], values + tensor_count + 1);
    values[0] = dsl::cast(values[0], dtype_of<T>);
  }

  template <int K>
  static constexpr dsl::Value emit(LeafReader& reader) {
    dsl::Value values[count];
    compute(reader, *reader.result_info, values);
    return values[K];
  }

  template <int... K>
  static constexpr void record_constants(Handle* const* tensors, const Handle* leaves,
                                         std::integer_sequence<int, K...> /*numbers*/) {
    (detail::record(*tensors[K], emit<K>, leaves, count), ...);
  }
};

/// Outside `jit`: runs the plan of an `Update`. State that has no sizes yet takes the parameter's.
void run_update(const CompiledPlan& plan, const TensorInfo& info, std::span<Handle* const> tensors,
                const Handle& gradient, std::span<const Handle> numbers);

template <class X>
constexpr dsl::Value emit_element(LeafReader& reader) {
  const dsl::Value all = reader.next(info_for<X>());
  const dsl::Stripe stripe{0, dsl::fixed(reader.next_leaf().number.i64), 1};
  return dsl::reshape_to(dsl::emit<dsl::Slice>(all.intern({1, {dsl::fixed(1)}}), stripe, all),
                         dsl::empty_list);
}

/// Sets `number` to a hyperparameter: a scalar, or element `position` of a vector.
template <class T, auto... Count>
constexpr void take_number(Handle& number, const Tensor<T, Count...>& given, Index position) {
  if constexpr (sizeof...(Count) == 0) {
    number = Access::handle(given);
  } else if (__builtin_is_constant_evaluated()) {
    Handles<2> leaves;
    leaves.handles[0] = Access::handle(given);
    leaves.handles[1].set_number(position);
    record(number, emit_element<Tensor<T, Count...>>, leaves.handles, 2);
  } else {
    number.set_number(given(position));
  }
}

/// Applies a rule to each parameter with elements of type `T`, unless its gradient is marked as
/// unreached. `trees` are the parameters and then the optimizer's state. A vector among the
/// `numbers` has an element for each parameter.
template <class Rule, class T, class... Numbers>
ETCH_LOCAL constexpr void update_parameters(const LeafRef* const* trees, LeafSpan gradients,
                                            const Numbers&... numbers) {
  using Source = Update<Rule, T, typename Numbers::Element...>;
  constexpr int tensor_count = Rule::tensor_count;
  Index position = -1;
  for (std::size_t k = 0; k < gradients.size(); ++k) {
    const LeafRef& gradient = gradients[k];
    if (!gradient.is_parameter()) continue;
    ++position;
    if (gradient.info->type != dtype_of<T> || gradient.handle->mark == dsl::unreached) continue;
    Handle* tensors[tensor_count] = {};
    for (int t = 0; t < tensor_count; ++t) tensors[t] = trees[t][k].handle;
    Handles<Source::count> leaves;
    Handle* next = leaves.handles + tensor_count + 1;
    (take_number(*next++, numbers, position), ...);
    if (__builtin_is_constant_evaluated()) {
      for (int t = 0; t < tensor_count; ++t) leaves.handles[t] = *tensors[t];
      leaves.handles[tensor_count] = *gradient.handle;
      Source::record(tensors, leaves.handles, *gradient.info);
    } else {
      run_update(compiled<Source>, *gradient.info, tensors, *gradient.handle,
                 {leaves.handles + tensor_count + 1, next});
    }
  }
}

}  // namespace etch::detail
