// The trees that `scan` and `vmap` take apart and put together along axis 0: tensors, and tuples,
// pairs and arrays of them.
#pragma once

#include <etch/detail/tree/leaves.hpp>

namespace etch::detail {

/// `Type` is the tree with `Change<X>` for each tensor `X`, and `Shapes` lists their shapes.
template <class Tree, template <class> class Change>
struct EachTensor {
  static constexpr bool possible = false;
  using Type = Tensor<float, Invalid{}>;
  using Shapes = TypeList<>;
};

template <class X, template <class> class Change>
  requires is_tensor<X>
struct EachTensor<X, Change> {
  static constexpr bool possible = true;
  using Type = Change<TensorOf<X>>;
  using Shapes = TypeList<ShapeOf<X>>;
};

template <template <class...> class Tuple, class... Ts, template <class> class Change>
  requires is_tuple<Tuple<Ts...>>
struct EachTensor<Tuple<Ts...>, Change> {
  static constexpr bool possible = (EachTensor<Ts, Change>::possible && ...);
  using Type = Tuple<typename EachTensor<Ts, Change>::Type...>;
  using Shapes = decltype((TypeList<>{} & ... & typename EachTensor<Ts, Change>::Shapes{}));
};

template <class T, std::size_t N, template <class> class Change>
struct EachTensor<std::array<T, N>, Change> : EachTensor<T, Change> {
  using Type = std::array<typename EachTensor<T, Change>::Type, N>;
};

template <class T, auto First, auto... Rest>
Tensor<T, Rest...> row_of(const Tensor<T, First, Rest...>&);
template <class T>
Tensor<T, Invalid{}> row_of(const Tensor<T>&);

template <class X>
using RowOf = decltype(row_of(std::declval<const X&>()));

/// A tree of sequences, and what one step sees of it.
template <class Tree>
using Rows = EachTensor<Tree, RowOf>;

template <auto Extent>
struct LeadingAxis {
  template <class T, auto... E>
  static auto stack(const Tensor<T, E...>&)
      -> std::conditional_t<Extents<E...>::valid && sizeof...(E) < max_rank,
                            NewTensor<T, Extent, E...>, Tensor<T, Invalid{}>>;

  template <class X>
  using Stack = decltype(stack(std::declval<const X&>()));
};

/// The first extent that all of some shapes have, if they agree.
template <class Shapes>
struct Steps {
  static constexpr bool exist = false;
  static constexpr bool agree = true;
  static constexpr int extent = 0;
};

template <auto First, auto... Rest, class... Others>
struct Steps<TypeList<Extents<First, Rest...>, Others...>> {
  static constexpr bool exist = ((Others::value.rank > 0) && ...);
  static constexpr bool agree =
      ((Others::value.dims[0] == Extents<First, Rest...>::value.dims[0]) && ...);
  static constexpr auto extent = First;
};

template <class Tree>
using StepsOf = Steps<typename Rows<Tree>::Shapes>;

/// What the steps' results become.
template <class Each, class Sequences>
using Stacks = EachTensor<Each, LeadingAxis<StepsOf<Sequences>::extent>::template Stack>;

template <class... Shapes>
constexpr bool are_valid(TypeList<Shapes...> /*shapes*/) {
  return (Shapes::valid && ...);
}

template <class... Shapes>
constexpr bool can_be_stacked(TypeList<Shapes...> /*shapes*/) {
  return ((Shapes::value.rank < max_rank) && ...);
}

template <class Sequences>
constexpr auto check_sequences() {
  constexpr bool quiet = !are_valid(typename Rows<Sequences>::Shapes{});
  constexpr bool walkable = quiet || (Rows<Sequences>::possible && StepsOf<Sequences>::exist);
  constexpr bool agree = quiet || !walkable || StepsOf<Sequences>::agree;
  static_assert(walkable,
                "scan and vmap: they walk tensors with an axis 0, or tuples, pairs and arrays of "
                "them; capture what is the same each time");
  static_assert(agree, "scan and vmap: the tensors differ in the extent of axis 0");
  return std::bool_constant<(!quiet && walkable && agree)>{};
}

template <class Each>
constexpr auto check_stackable() {
  using Shapes = typename Rows<Each>::Shapes;
  constexpr bool quiet = !are_valid(Shapes{});
  constexpr bool stackable = quiet || Rows<Each>::possible;
  constexpr bool few_axes = quiet || can_be_stacked(Shapes{});
  static_assert(stackable,
                "scan and vmap: they stack tensors, or tuples, pairs and arrays of them; for a "
                "module, return leaves(module)");
  static_assert(few_axes, "scan and vmap: the result would have more than 8 axes");
  return std::bool_constant<(!quiet && stackable && few_axes)>{};
}

// The rest serves loops outside `jit`.

/// Throws unless all have as many rows.
Index count_rows(LeafSpan sequences);

void take_row(LeafSpan sequences, Index row, LeafSpan each);

/// Gives the stacks memory. Each name takes its size from the first of `others` that has it.
void size_stacks(LeafSpan stacks, std::initializer_list<LeafSpan> others);

/// Throws if a size is not what it was when the stacks were sized.
void put_row(LeafSpan each, Index row, LeafSpan stacks);

}  // namespace etch::detail
