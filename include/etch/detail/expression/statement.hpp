// Evaluates an expression. Under `jit` that adds its nodes to the graph. Outside, the expression is
// a statement, which has a small plan of its own.
//
// The compiler makes that plan for every statement, even in a model that only runs under `jit`. So
// where the ops allow it, a statement's static extents are replaced by run-time ones. Statements
// that differ only in their extents then share one plan.
#pragma once

#include <etch/detail/expression/expression.hpp>
#include <etch/detail/plan/compiled.hpp>

namespace etch::detail {

/// The source of a plan. Every leaf is an input, numbers too.
template <class Tree, bool Small = false>
struct Statement {
  static constexpr int capacity = 768;
  static constexpr void trace(dsl::Function& function) {
    LeafReader inputs(function);
    function.results.push(Tree::emit(inputs).id);
    function.is_small = Small;
  }
};

/// The name that stands for the static extent which is first seen at this place in a statement.
template <int Place>
struct ErasedExtent;

/// Extents of 0 and 1 stay, since ops treat them differently.
template <auto Extent, auto... All>
constexpr auto erased_extent() {
  if constexpr (!std::is_same_v<decltype(Extent), int>) {
    return Extent;
  } else if constexpr (Extent < 2) {
    return Extent;
  } else {
    constexpr int place = [] {
      const dsl::Dim dims[] = {dim_of<All>()...};
      int first = 0;
      while (!dims[first].is(Extent)) ++first;
      return first;
    }();
    return Runtime<ErasedExtent<place>>{};
  }
}

/// `All` lists the extents of all the statement's leaves.
template <class Tree, class All>
struct Erase;

template <class T, auto... E, auto... All>
struct Erase<Leaf<T, Extents<E...>>, ExtentList<All...>> {
  using Type = Leaf<T, Extents<erased_extent<E, All...>()...>>;
};

template <class Op, class... Children, class All>
struct Erase<Apply<Op, Children...>, All> {
  using Type = Apply<Op, typename Erase<Children, All>::Type...>;
};

/// A tensor's own type, and the one that an erased plan takes it as.
struct Erasure {
  const TensorInfo* own;
  const TensorInfo* erased;
};

/// One for each of the `Leaves`.
template <class All, class... Leaves>
ETCH_LOCAL inline constexpr Erasure erasures[] = {
    {Leaves::info, Erase<Leaves, All>::Type::info}...};

template <class All, class Result, class... Leaves>
constexpr const Erasure* erasures_of(TypeList<Leaves...> /*leaves*/) {
  return erasures<All, Leaves..., Result>;
}

void run_statement(const CompiledPlan& plan, const Placement& placement, const Handle* leaves,
                   int count, Handle& result);

/// `types` has an entry for each leaf, and then one for the result.
void run_erased_statement(const CompiledPlan& plan, const Placement& placement,
                          const Handle* leaves, int count, const Erasure* types, Handle& result);

/// An expression of 16-bit reals is computed in floats, and rounded once, at its end.
template <class Tree, class Result>
struct Rounded {
  using Type = Tree;
};

template <class Tree, Real16 T, class Shape>
struct Rounded<Tree, Leaf<T, Shape>> {
  using Type = Apply<AnyExtents<rounded_to<T>>, Tree>;
};

/// `Result` is the leaf that the result would be.
template <class Given, class Result, class E = Host>
ETCH_LOCAL constexpr void evaluate(Handle& result, const Handle* leaves, E executor = {}) {
  using Tree = typename Rounded<Given, Result>::Type;
  if (__builtin_is_constant_evaluated()) {
    record(result, Tree::emit, leaves, Tree::leaves);
  } else if constexpr (Tree::takes_any_extents && Result::takes_any_extents) {
    using All = typename Tree::AllExtents;
    using Source = Statement<typename Erase<Tree, All>::Type, Tree::is_small && Result::is_small>;
    // The plan is shared, but each statement has a serial number, and so layouts, of its own.
    const CompiledPlan plan{plan_of<Source>, compiled<Source, E>.kernels, &plan_serial<Tree>};
    run_erased_statement(plan, Lowering<E>::placement(executor), leaves, Tree::leaves,
                         erasures_of<All, Result>(typename Tree::AllLeaves{}), result);
  } else {
    run_statement(compiled<Statement<Tree>, E>, Lowering<E>::placement(executor), leaves,
                  Tree::leaves, result);
  }
}

}  // namespace etch::detail
