// A tree as a flat list of its tensors, so that the code which handles them is not a template.
#pragma once

#include <etch/detail/tree/tree.hpp>

namespace etch::detail {

struct LeafRef {
  Handle* handle;
  const TensorInfo* info;
  bool state;
  bool unsized;  // it takes the sizes of its run-time extents when it is first used

  [[nodiscard]] constexpr bool is_parameter() const { return !state && is_floating(info->type); }
};

using LeafSpan = std::span<const LeafRef>;

/// While tracing: takes the graph from the first leaf that is a node of it, if any is.
constexpr bool find_graph(LeafSpan leaves, dsl::Graph*& graph) {
  for (const LeafRef& leaf : leaves) {
    if (leaf.handle->node == dsl::no_node) continue;
    graph = leaf.handle->graph;
    return true;
  }
  return false;
}

/// A new tree needs this, since a module's constructor may give its tensors other values.
constexpr void set_to_zeros(LeafSpan leaves) {
  for (const LeafRef& leaf : leaves) leaf.handle->replace({});
}

/// Gives each tensor of `to` the value of the one at its place in `from`.
constexpr void copy_leaves(LeafSpan to, LeafSpan from) {
  for (std::size_t k = 0; k < to.size(); ++k) *to[k].handle = *from[k].handle;
}

template <class T>
constexpr void collect_leaves(LeafRef*& next, bool unsized, const T& tree);

struct LeafCollector {
  LeafRef*& next;
  bool unsized;

  constexpr void operator()(Key /*key*/, const auto& tree) const {
    collect_leaves(next, unsized, tree);
  }
};

template <class T, auto... Pointers>
ETCH_OUTLINED constexpr void collect_members([[maybe_unused]] LeafRef*& next,
                                             [[maybe_unused]] bool unsized,
                                             [[maybe_unused]] const T& module,
                                             const Members<Pointers...>* /*members*/) {
  (collect_leaves(next, unsized, module.*Pointers), ...);
}

/// Every step walks its trees several times, so this skips the names of a module's members, which
/// are slow to evaluate.
template <class T>
constexpr void collect_leaves(LeafRef*& next, bool unsized, const T& tree) {
  if constexpr (requires { T::etch_starts_unsized; }) unsized = true;
  if constexpr (is_tensor<T>) {
    // Whoever holds a const tree only reads through its leaves.
    *next++ = {const_cast<Handle*>(&Access::handle(tree)), Access::Tree<T>::info, is_state<T>,
               unsized};
  } else if constexpr (Module<T>) {
    collect_members(next, unsized, tree, static_cast<decltype(T::etch_members())*>(nullptr));
  } else {
    const LeafCollector collector{next, unsized};
    for_each_child(collector, tree);
  }
}

template <class... Trees>
inline constexpr int leaf_count = (TreeTraits<std::remove_cvref_t<Trees>>::leaves + ... + 0);

template <int Count>
struct Leaves {
  LeafRef refs[Count + 1] = {};

  template <class... Trees>
  constexpr explicit Leaves(const Trees&... trees) {
    [[maybe_unused]] LeafRef* next = refs;
    (collect_leaves(next, false, trees), ...);
  }

  [[nodiscard]] constexpr std::span<const LeafRef> all() const { return {refs, Count}; }
};

template <class... Trees>
Leaves(const Trees&...) -> Leaves<leaf_count<Trees...>>;

/// What a value is kept as: tensors for expressions, and values for references.
template <class T>
struct Own {
  using Type = T;
};

template <class T>
using Owned = typename Own<std::remove_cvref_t<T>>::Type;

template <class Ops, class T, auto... E>
struct Own<Lazy<Ops, T, E...>> {
  using Type = Tensor<T, E...>;
};
template <class... Ts>
struct Own<std::tuple<Ts...>> {
  using Type = std::tuple<Owned<Ts>...>;
};
template <class A, class B>
struct Own<std::pair<A, B>> {
  using Type = std::pair<Owned<A>, Owned<B>>;
};
template <class T, std::size_t N>
struct Own<std::array<T, N>> {
  using Type = std::array<Owned<T>, N>;
};

/// Whether assigning through a value of this type reaches someone else's tree: it is a reference,
/// or a tuple of such.
template <class T>
inline constexpr bool refers_to_writable =
    std::is_lvalue_reference_v<T> && !std::is_const_v<std::remove_reference_t<T>>;
template <class... Ts>
inline constexpr bool refers_to_writable<std::tuple<Ts...>> = (refers_to_writable<Ts> && ...);
template <class... Ts>
inline constexpr bool refers_to_writable<const std::tuple<Ts...>&> =
    (refers_to_writable<Ts> && ...);
template <class A, class B>
inline constexpr bool refers_to_writable<std::pair<A, B>> =
    refers_to_writable<A> && refers_to_writable<B>;

/// A value as `Target`, which differs from its type at most as `Owned` does, either way round. A
/// result with references refers into `source`.
template <class Target, class Source>
constexpr decltype(auto) recast(Source& source) {
  using T = std::remove_cvref_t<Target>;
  if constexpr (std::is_same_v<T, std::remove_cv_t<Source>>) {
    return source;
  } else if constexpr (is_tuple<T> || is_array<T>) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return T{recast<std::tuple_element_t<K, T>>(std::get<K>(source))...};
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else {
    return T(source);
  }
}

}  // namespace etch::detail
