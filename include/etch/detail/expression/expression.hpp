// Lazy expressions. The tree of ops is only a type; the object is a flat array of its leaves.
#pragma once

#include <etch/detail/expression/extents.hpp>
#include <etch/detail/trace/record.hpp>

namespace etch {

template <class T, auto... E>
class Tensor;

namespace detail {

// nvcc hands the host compiler each type as it was first spelled, and cannot spell a run-time
// extent that came straight from a template parameter. So where the user may name a type too, it is
// first spelled through this call.
template <auto E>
constexpr auto copied() {
  return E;
}

/// As an alias's constraint, this spells a type first, and still lets its arguments be deduced.
template <class X>
inline constexpr bool spelled = true;

#if defined(__CUDACC__)
template <class T, auto... E>
using NewTensor = Tensor<T, copied<E>()...>;
#else
template <class T, auto... E>
using NewTensor = Tensor<T, E...>;
#endif

template <class T, class Shape>
ETCH_LOCAL inline constexpr TensorInfo info_of =
    make_info(dtype_of<T>, Shape::value, typename Known<typename Shape::Formulas>::Tags{},
              definitions_of<typename Shape::Formulas>());

template <class... Tags>
constexpr void spell_tags([[maybe_unused]] dsl::Graph& graph, TypeList<Tags...> /*tags*/) {
  (graph.spell(tag_name<Tags>.id, tag_name<Tags>.text), ...);
}

/// Tells a graph of the names in an op's template arguments.
template <class Formulas>
constexpr void introduce(dsl::Graph& graph) {
  spell_tags(graph, typename Known<Formulas>::Tags{});
  graph.extents.adopt(definitions_of<Formulas>());
}

template <auto... E>
struct ExtentList {};

template <auto... A, auto... B>
ExtentList<A..., B...> operator&(ExtentList<A...>, ExtentList<B...>);

// A tree of ops is made of leaves and `Apply`s. statement.hpp uses their last four members.

template <class T, class Shape>
struct Leaf;

template <class T, auto... E>
struct Leaf<T, Extents<E...>> {
  static constexpr const TensorInfo* info = &info_of<T, Extents<E...>>;
  static constexpr int leaves = 1;
  static constexpr int nodes = 1;
  /// Formulas see 16-bit and quantised elements as floats.
  static constexpr dsl::Value emit(LeafReader& reader) {
    if constexpr (Real16<T>) return dsl::widened(reader.next(*info));
    if constexpr (QuantizedElement<T>) return dsl::dequantize(reader.next(*info));
    return reader.next(*info);
  }

  using AllLeaves = TypeList<Leaf>;
  using AllExtents = ExtentList<E...>;
  static constexpr bool takes_any_extents = info->shape.rank + info->name_count <= max_names;
  static constexpr bool is_small = dsl::has_few_elements(info->shape);
};

/// A function of `dsl::Value`s, with the values of `Parameters` as its last arguments.
template <auto Function, class... Parameters>
struct Formula {
  static constexpr bool takes_any_extents = false;

  template <std::size_t... K>
  static constexpr dsl::Value call(const dsl::Value* operands, std::index_sequence<K...> /*k*/) {
    using Formulas = decltype((TypeList<>{} & ... & typename Parameters::Formulas{}));
    if constexpr (!std::is_same_v<Formulas, TypeList<>>) introduce<Formulas>(*operands[0].graph);
    return Function(operands[K]..., Parameters::value...);
  }
};

/// A formula that computes the same, and fails in no other way, if static extents of its operands
/// become run-time ones.
template <auto Function, class... Parameters>
struct AnyExtents : Formula<Function, Parameters...> {
  static constexpr bool takes_any_extents = true;
};

template <class Op, class... Children>
struct Apply {
  static constexpr int leaves = (Children::leaves + ...);
  static constexpr int nodes = (Children::nodes + ... + 1);
  static constexpr dsl::Value emit(LeafReader& reader) {
    const dsl::Value operands[] = {Children::emit(reader)...};
    return Op::call(operands, std::index_sequence_for<Children...>{});
  }

  using AllLeaves = decltype((typename Children::AllLeaves{} & ...));
  using AllExtents = decltype((typename Children::AllExtents{} & ...));
  static constexpr bool takes_any_extents =
      (Op::takes_any_extents && ... && Children::takes_any_extents);
  static constexpr bool is_small = (Children::is_small && ...);
};

template <class T>
constexpr dsl::Value rounded_to(dsl::Value x) {
  return dsl::cast(x, dtype_of<T>);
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

  // NOLINTBEGIN(misc-unconventional-assign-operator): these two only refuse.
  template <class X>
  void operator=(const X&) && = delete;  // build the whole tensor with concat, where or scatter

  template <class X>
    requires(!std::is_same_v<X, Lazy>)
  constexpr auto operator=(const X& /*value*/) & {
    constexpr bool assignable = !sizeof(X);
    static_assert(
        assignable,
        "etch: with auto, a variable holds one lazy expression; to assign it again, write "
        "Tensor h = ...");
  }
  // NOLINTEND(misc-unconventional-assign-operator)

  /// Evaluates an expression of one element.
  [[nodiscard]] constexpr T item() const { return Value(*this).item(); }
  constexpr explicit operator bool() const { return static_cast<bool>(Value(*this)); }

 private:
  friend detail::Access;
  using Tree = Ops;
  using Shape = detail::Extents<E...>;
  using Value = detail::NewTensor<T, E...>;

  detail::Handles<Ops::leaves> leaves_;
};

}  // namespace etch
