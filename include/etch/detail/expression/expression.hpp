// Lazy expressions. The tree of ops is only a type; the object is a flat array of its leaves.
#pragma once

#include <etch/detail/plan/compiled.hpp>
#include <etch/detail/expression/extents.hpp>
#include <etch/detail/trace/record.hpp>

namespace etch {

template <class T, auto... E>
class Tensor;

namespace detail {

template <class T, class Shape>
ETCH_LOCAL inline constexpr TensorInfo info_of =
    make_info(dtype_of<T>, Shape::value, typename Shape::Tags{});

template <class T, class Shape>
struct Leaf {
  static constexpr int leaves = 1;
  static constexpr int nodes = 1;
  static constexpr dsl::Value emit(LeafReader& reader) { return reader.next(info_of<T, Shape>); }
};

/// A function of `dsl::Value`s, with the values of `Parameters` as its last arguments.
template <auto Function, class... Parameters>
struct Formula {
  template <std::size_t... K>
  static constexpr dsl::Value call(const dsl::Value* operands, std::index_sequence<K...> /*k*/) {
    return Function(operands[K]..., Parameters::value...);
  }
};

template <class Op, class... Children>
struct Apply {
  static constexpr int leaves = (Children::leaves + ...);
  static constexpr int nodes = (Children::nodes + ... + 1);
  static constexpr dsl::Value emit(LeafReader& reader) {
    const dsl::Value operands[] = {Children::emit(reader)...};
    return Op::call(operands, std::index_sequence_for<Children...>{});
  }
};

/// An expression on its own, outside `jit`. Every leaf is an input, numbers too.
template <class Tree>
struct Statement {
  static constexpr int capacity = 768;
  static constexpr void trace(dsl::Function& function) {
    LeafReader inputs(function);
    function.results.push(Tree::emit(inputs).id);
  }
};

void run_statement(const CompiledPlan& plan, const Placement& placement, const Handle* leaves,
                   int count, Handle& result);

template <class Tree, class E = Host>
constexpr void evaluate(Handle& result, const Handle* leaves, E executor = {}) {
  if (__builtin_is_constant_evaluated()) {
    record(result, Tree::emit, leaves, Tree::leaves);
  } else {
    run_statement(compiled<Statement<Tree>, E>, Lowering<E>::placement(executor), leaves,
                  Tree::leaves, result);
  }
}

/// In constant evaluation, g++ 12 copies an array member without calling its constructors.
template <int Count>
struct Handles {
  Handle handles[Count];

  constexpr Handles() = default;
  constexpr Handles(const Handles& other) {
    for (int k = 0; k < Count; ++k) handles[k] = other.handles[k];
  }
  constexpr Handles(Handles&& other) noexcept {
    for (int k = 0; k < Count; ++k) handles[k] = static_cast<Handle&&>(other.handles[k]);
  }
  constexpr Handles& operator=(const Handles&) = default;
  constexpr Handles& operator=(Handles&&) noexcept = default;
  constexpr ~Handles() = default;
};

/// The library's way into tensors and expressions.
struct Access {
  template <class X>
  static constexpr auto* handles(X& x) {
    if constexpr (requires { x.handle_; }) {
      return &x.handle_;
    } else {
      return x.leaves_.handles;
    }
  }
  template <class X>
  static constexpr auto& handle(X& x) {
    return x.handle_;
  }
  template <class X>
  static auto& viewed(const X& view) {
    return view.tensor_;
  }
  template <class X>
  struct Types {
    using Tree = typename X::Tree;
    using Shape = typename X::Shape;
    using Value = typename X::Value;
  };
  template <class X>
  using Tree = typename Types<X>::Tree;
  template <class X>
  using Shape = typename Types<X>::Shape;
  template <class X>
  using Value = typename Types<X>::Value;
};

/// The base of tensors and lazy expressions.
struct ExpressionBase {};

}  // namespace detail

/// A tensor, or the lazy result of an op.
template <class X>
concept Expression = std::is_base_of_v<detail::ExpressionBase, std::remove_cvref_t<X>>;

/// The result of an op. It holds its operands by value. Name it only as `auto`.
template <class Ops, class T, auto... E>
class Lazy : public detail::ExpressionBase {
 public:
  using Element = T;
  static constexpr int rank = sizeof...(E);

  constexpr Lazy() = default;
  constexpr Lazy(const Lazy&) = default;
  constexpr Lazy(Lazy&&) noexcept = default;
  constexpr Lazy& operator=(const Lazy&) & = default;
  constexpr Lazy& operator=(Lazy&&) & noexcept = default;
  constexpr ~Lazy() = default;

  // NOLINTNEXTLINE(misc-unconventional-assign-operator)
  void operator=(const auto&) && = delete;  // an op's result is a new value; use concat or where

  /// Evaluates an expression of one element.
  [[nodiscard]] constexpr T item() const { return Value(*this).item(); }
  constexpr explicit operator bool() const { return static_cast<bool>(Value(*this)); }

 private:
  friend detail::Access;
  using Tree = Ops;
  using Shape = detail::Extents<E...>;
  using Value = Tensor<T, E...>;

  detail::Handles<Ops::leaves> leaves_;
};

}  // namespace etch
