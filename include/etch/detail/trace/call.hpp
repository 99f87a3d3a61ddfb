// How a function of trees is called, traced and run. `jit` and the transforms share this.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/detail/tree/duplicate.hpp>
#include <etch/detail/tree/leaves.hpp>

namespace etch::detail {

template <class F>
concept Captureless = std::is_empty_v<F> && std::is_default_constructible_v<F>;

/// A parameter as tracing sees it: const, unless the function may assign it.
template <class P>
using Declared = std::conditional_t<std::is_lvalue_reference_v<P>, std::remove_reference_t<P>,
                                    const std::remove_reference_t<P>>;

template <class Result, class F, class... P>
TypeList<Declared<P>...> declared_parameters(Result (F::*)(P...) const);

template <class Argument>
struct Deduce {
  using Type = std::remove_reference_t<Argument>;
};

template <class Argument>
  requires(Expression<Argument> && !is_tensor<std::remove_cvref_t<Argument>>)
struct Deduce<Argument> {
  using Type = const Owned<Argument>;
};

template <class Argument>
  requires Element<std::remove_cvref_t<Argument>>
struct Deduce<Argument> {
  using Type = const Scalar<std::remove_cvref_t<Argument>>;
};

template <class... Ts>
constexpr std::size_t length_of(TypeList<Ts...> /*list*/) {
  return sizeof...(Ts);
}

/// A transform takes what the function inside it takes.
template <class F>
struct Innermost {
  using Type = F;
};

/// The function's own parameters; or, if it is generic, the arguments' types as tensors.
template <class F, class... Arguments>
constexpr auto parameters_of() {
  using Inner = typename Innermost<F>::Type;
  if constexpr (requires { declared_parameters(&Inner::operator()); }) {
    return decltype(declared_parameters(&Inner::operator())){};
  } else {
    return TypeList<typename Deduce<Arguments>::Type...>{};
  }
}

template <class F>
inline constexpr bool is_generic =
    std::is_same_v<F, typename Innermost<F>::Type> && !requires { &F::operator(); };

struct TakesAnything {
  void operator()(const auto&... /*arguments*/) const;
};

/// A call operator's return type begins with an unevaluated call of this. So a mistake in a generic
/// function is reported from there, and not from several templates further down.
template <class F>
using Probe = std::conditional_t<is_generic<F>, F, TakesAnything>;

/// A deduced parameter of the function, in an unevaluated call.
template <class Argument>
typename Deduce<Argument>::Type& probe_argument();

template <class Parameter, class Argument>
constexpr bool may_assign() {
  using Given = std::remove_reference_t<Argument>;
  if constexpr (std::is_const_v<Parameter>) return true;
  return !std::is_const_v<Given> && (std::is_base_of_v<Parameter, Given> ||
                                     std::is_same_v<Parameter, Given> || is_tuple<Parameter>);
}

template <class Parameter, class Argument>
constexpr bool converts() {
  using P = std::remove_cv_t<Parameter>;
  using A = std::remove_cvref_t<Argument>;
  if constexpr (is_tensor<P> && Expression<A>) {
    return !ShapeOf<A>::valid || (std::is_same_v<typename P::Element, typename A::Element> &&
                                  conversion_of<A, P>.possible);
  }
  return std::is_convertible_v<const A&, P> || std::is_same_v<Owned<A>, Owned<P>>;
}

/// The same, part by part, for tuples and pairs.
template <class To, class From>
inline constexpr bool converts_to = converts<To, From>();
template <template <class...> class To, class... Ts, template <class...> class From, class... Fs>
  requires(is_tuple<To<Ts...>> && is_tuple<From<Fs...>> && sizeof...(Ts) == sizeof...(Fs))
inline constexpr bool converts_to<To<Ts...>, From<Fs...>> = (converts_to<Ts, Fs> && ...);

template <class Parameters, class Arguments>
struct Match {
  static constexpr bool counts = false;
  static constexpr bool types = true;
  static constexpr bool writable = true;
};

template <class... P, class... A>
  requires(sizeof...(P) == sizeof...(A))
struct Match<TypeList<P...>, TypeList<A...>> {
  static constexpr bool counts = true;
  static constexpr bool types = (converts<P, A>() && ...);
  static constexpr bool writable = !types || (may_assign<P, A>() && ...);
};

/// The first two are only there for the error to show.
template <class Parameters, class Arguments, bool Counts, bool Types, bool Writable>
constexpr auto check_call() {
  static_assert(Counts, "etch: the call has too few or too many arguments");
  static_assert(Types, "etch: an argument's shape or type is not its parameter's");
  static_assert(Writable,
                "etch: a parameter that is a non-const reference needs a non-const argument of "
                "exactly its type");
  return std::bool_constant<(Counts && Types && Writable)>{};
}

template <class P, class A>
using CallCheck = decltype(check_call<Shown<P>, Shown<A>, Match<P, A>::counts, Match<P, A>::types,
                                      Match<P, A>::writable>());

/// A tensor as a type in which more of its extents have names. Unlike a copy, this shares even
/// elements that `mutable_values` has lent out.
template <class To, class From>
constexpr To during_call(const From& tensor) {
  if (__builtin_is_constant_evaluated()) return To(tensor);
  To result;
  retain(Access::handle(tensor).storage);
  Access::handle(result).replace(Access::handle(tensor));
  constexpr Conversion fit = conversion_of<From, To>;
  convert(Access::handle(result), info_for<From>(), info_for<To>(), fit);
  return result;
}

/// An argument as its parameter: itself where possible, so that assignments reach it.
template <class Parameter, class Argument>
constexpr decltype(auto) pass(Argument& argument) {
  if constexpr (std::is_base_of_v<std::remove_cv_t<Parameter>, Argument>) {
    return static_cast<std::conditional_t<std::is_const_v<Argument>, const Parameter, Parameter>&>(
        argument);
  } else if constexpr (is_tensor<std::remove_cv_t<Parameter>> &&
                       is_tensor<std::remove_cv_t<Argument>>) {
    return during_call<std::remove_cv_t<Parameter>>(argument);
  } else {
    return recast<Parameter>(argument);
  }
}

template <class Parameter, class T>
constexpr Parameter& as_lvalue(T&& value) {
  return value;
}

struct Nothing {};

template <class F, class... P>
using Returned = Owned<decltype(std::declval<const F&>()(std::declval<P&>()...))>;

/// Calls `f` and evaluates what it returns.
template <class F, class... P>
constexpr auto call_owned(const F& f, P&... arguments) {
  using Result = Returned<F, P...>;
  if constexpr (std::is_void_v<Result>) {
    f(arguments...);
    return Nothing{};
  } else if constexpr (std::is_same_v<Result, decltype(f(arguments...))>) {
    return f(arguments...);
  } else {
    decltype(auto) result = f(arguments...);
    return duplicate<Result>(recast<Result>(result));
  }
}

constexpr void begin_trace(dsl::Function& function, std::span<const LeafRef> inputs) {
  for (const LeafRef& leaf : inputs) {
    if (leaf.unsized && leaf.info->name_count > 0) function.unsized.push(function.inputs.size);
    leaf.handle->become(add_input(function, *leaf.info));
  }
}

/// Moves `first` past an argument's tensors.
constexpr void note_argument(dsl::Function& function, int& first, int tensors, bool is_tree) {
  if (is_tree) function.trees.push(first);
  first += tensors;
  if (is_tree) function.trees.push(first);
}

constexpr void note_mark(dsl::Function& function, int output, const Handle& handle) {
  const dsl::Mark mark = handle.current_mark();
  if (mark == dsl::reached) return;
  function.marks.push(output);
  function.marks.push(mark);
}

constexpr void end_trace(dsl::Function& function, std::span<const LeafRef> inputs,
                         std::span<const LeafRef> results) {
  int output = 0;
  for (const LeafRef& leaf : inputs) {
    const dsl::NodeId update = value_of(&function.graph, *leaf.handle, *leaf.info).id;
    if (update != function.updates.data[output]) note_mark(function, output, *leaf.handle);
    function.updates.data[output++] = update;
  }
  for (const LeafRef& leaf : results) {
    function.results.push(value_of(&function.graph, *leaf.handle, *leaf.info).id);
    note_mark(function, output++, *leaf.handle);
  }
}

/// The source of a plan for a captureless function. Its first `FrozenLeaves` tensors are frozen.
template <class F, int FrozenLeaves, class... P>
struct Call {
  static constexpr int inputs = leaf_count<P...>;
  static constexpr int capacity = 8192 + 64 * inputs;

  static constexpr void trace(dsl::Function& function) { trace_with(function, Owned<P>{}...); }

 private:
  static constexpr void trace_with(dsl::Function& function, Owned<P>&&... owned) {
    const Leaves<inputs> leaves(owned...);
    function.frozen_inputs = FrozenLeaves;
    [[maybe_unused]] int first = 0;
    (note_argument(function, first, leaf_count<P>, !is_tensor<Owned<P>>), ...);
    begin_trace(function, leaves.all());
    const auto result = call_owned(F{}, as_lvalue<P>(recast<P>(owned))...);
    end_trace(function, leaves.all(), Leaves<leaf_count<decltype(result)>>(result).all());
  }
};

/// The handles of some trees, as a plan takes them.
template <int Count>
struct HandleList {
  Handle* handles[Count + 1];

  template <class... Trees>
  explicit HandleList(const Trees&... trees) {
    const Leaves<Count> leaves(trees...);
    for (int k = 0; k <= Count; ++k) handles[k] = leaves.refs[k].handle;
  }
};

/// Calls `run(inputs, results)` with the handles of the arguments and of a new result.
template <class Result, class Run, class... P>
Result run_with_handles(const Run& run, const P&... arguments) {
  const HandleList<leaf_count<P...>> inputs(arguments...);
  if constexpr (std::is_void_v<Result>) {
    run(inputs.handles, nullptr);
  } else {
    Result result{};
    run(inputs.handles, HandleList<leaf_count<Result>>(result).handles);
    return result;
  }
}

}  // namespace etch::detail
