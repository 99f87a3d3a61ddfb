// `jit`: a whole step, planned by the C++ compiler.
#pragma once

#include <etch/detail/trace/call.hpp>
#include <etch/view.hpp>

namespace etch {

namespace detail {

template <class F, class Parameters, class Arguments>
struct JitResult {
  using Type = Tensor<float, Invalid{}>;
};

template <class F, class... P, class... A>
  requires(Captureless<F> && Match<TypeList<P...>, TypeList<A...>>::counts)
struct JitResult<F, TypeList<P...>, TypeList<A...>> {
  using Type = Returned<F, P...>;
};

template <class Result, class... P>
FlawOf<P..., std::conditional_t<std::is_void_v<Result>, Nothing, Result>>* call_flaw(
    TypeList<P...>);

template <class F>
constexpr auto check_captureless() {
  static_assert(Captureless<F>,
                "jit: it needs a lambda or function object without captures; pass what it "
                "captures as arguments, and wrap a plain function in a lambda");
  return 0;
}

template <class Source, class... Frozen>
constexpr bool assigns_only_state() {
  const std::tuple<Frozen...> frozen;
  const Leaves<leaf_count<Frozen...>> leaves(frozen);
  for (int k = 0; k < leaf_count<Frozen...>; ++k) {
    if (plan_of<Source>.assigns(k) && !leaves.refs[k].state) return false;
  }
  return true;
}

}  // namespace detail

/// What `jit` returns. It owns its memory, so calls from several threads take turns; copies are
/// independent.
template <class F, class Executor = Host, class... Frozen>
class Jit {
  template <class... Args>
  using Arguments = detail::TypeList<Frozen&..., detail::Unwrapped<Args>...>;
  template <class... Args>
  using Parameters = decltype(detail::parameters_of<F, Frozen&..., detail::Unwrapped<Args>...>());
  template <class... Args>
  using Result = typename detail::JitResult<F, Parameters<Args...>, Arguments<Args...>>::Type;

 public:
  explicit Jit(const detail::Placement& placement, const Frozen&... frozen)
      : runner_(placement), frozen_(frozen...) {}

  /// Runs the step. Tensors that it assigns are updated in place. If it throws, nothing has
  /// changed.
  template <class... Args>
  ETCH_LOCAL std::conditional_t<false,
                                decltype(std::declval<const detail::Probe<F>&>()(
                                    detail::probe_argument<Frozen&>()...,
                                    detail::probe_argument<detail::Unwrapped<Args>>()...)),
                                Result<Args...>>
  operator()(Args&&... arguments) {
    using namespace detail;
    using R = Result<Args...>;
    using P = Parameters<Args...>;
    using Flaw = std::remove_pointer_t<decltype(call_flaw<R>(P{}))>;
    if constexpr (Captureless<F> && decltype(check_tree<Flaw>())::value) {
      if constexpr (CallCheck<P, Arguments<Args...>>::value) {
        const auto run = [this](const CompiledPlan& plan, Handle* const* in, Handle* const* out) {
          runner_.run(plan, in, out);
        };
        return with_plan<R>(run, P{}, Unwrap<Args>::from(arguments)...);
      }
    }
    __builtin_unreachable();  // a check has failed
  }

  /// Reserves all that a call with these arguments needs, and changes none of them. Calls with
  /// extents no larger then allocate nothing, if assigned tensors are not shared with others and
  /// earlier results have been dropped.
  template <class... Args>
  void prepare(Args&&... arguments) {
    using namespace detail;
    if constexpr (CallCheck<Parameters<Args...>, Arguments<Args...>>::value) {
      const auto reserve = [this](const CompiledPlan& plan, Handle* const* in, Handle* const*) {
        runner_.prepare(plan, in);
      };
      with_plan<void>(reserve, Parameters<Args...>{}, Unwrap<Args>::from(arguments)...);
    }
  }

  /// The kernels and the memory of a call with these arguments.
  template <class... Args>
  [[nodiscard]] Plan plan(Args&&... arguments) {
    using namespace detail;
    Plan result;
    if constexpr (CallCheck<Parameters<Args...>, Arguments<Args...>>::value) {
      const auto describe = [&](const CompiledPlan& plan, Handle* const* in, Handle* const*) {
        result = runner_.describe(plan, in);
      };
      with_plan<void>(describe, Parameters<Args...>{}, Unwrap<Args>::from(arguments)...);
    }
    return result;
  }

  /// The same function with private copies of its leading arguments. What depends on those alone is
  /// computed once. Of their tensors, the function may assign only `State`.
  template <class... Args>
  [[nodiscard]] Jit<F, Executor, Frozen..., detail::Owned<Args>...> freeze(
      const Args&... leading) const {
    return std::apply(
        [&](const Frozen&... frozen) {
          return Jit<F, Executor, Frozen..., detail::Owned<Args>...>(
              runner_.placement(), frozen..., detail::recast<detail::Owned<Args>>(leading)...);
        },
        frozen_);
  }

 private:
  /// A number stands for one scalar.
  template <class T>
  using AsTree = std::remove_cv_t<typename detail::Deduce<T>::Type>;

  template <class R, class Action, class... P, class... Args>
  ETCH_LOCAL R with_plan(const Action& action, detail::TypeList<P...> /*parameters*/,
                         Args&... arguments) {
    using namespace detail;
    using Source = Call<F, leaf_count<AsTree<Frozen>...>, P...>;
    static_cast<void>(sizeof(check_extent_read<draft<Source>.extent_read>()));
    if constexpr (sizeof...(Frozen) > 0) {
      constexpr bool constant = assigns_only_state<Source, AsTree<Frozen>...>();
      static_assert(constant, "freeze: the function assigns a frozen tensor that is not State");
    }
    const auto run = [&](Handle* const* in, Handle* const* out) {
      action(compiled<Source, Executor>, in, out);
    };
    const auto with_all = [&](auto&... all) { return run_with_handles<R>(run, pass<P>(all)...); };
    return std::apply([&](Frozen&... frozen) { return with_all(frozen..., arguments...); },
                      frozen_);
  }

  detail::Runner runner_;
  std::tuple<Frozen...> frozen_;
};

/// Compiles a constexpr function without captures, whose arguments are trees. The C++ compiler
/// traces, differentiates and fuses it; nothing is compiled at run time.
template <class F, detail::Executor E = Host>
Jit<F, E> jit(F /*function*/, E executor = {}) {
  static_cast<void>(sizeof(detail::check_captureless<F>()));
  return Jit<F, E>(detail::Lowering<E>::placement(executor));
}

}  // namespace etch
