// Copies a tree without its copy constructor, where g++ 12 cannot constant-evaluate that: in an
// array whose elements hold arrays, as a network's stages hold its blocks.
#pragma once

#include <etch/detail/tree/tree.hpp>

namespace etch::detail {

template <class T>
constexpr int array_depth() {
  return []<class... Children>(TypeList<Children...>) {
    int deepest = 0;
    for (const int depth : {0, array_depth<Children>()...})
      deepest = depth > deepest ? depth : deepest;
    return deepest + (is_array<T> ? 1 : 0);
  }(child_types<T>());
}

template <class T>
constexpr T duplicate(const T& tree);

/// Builds the copy in the place of whatever is initialised from it.
template <class T>
struct Duplicate {
  const T& tree;

  constexpr operator T() const { return duplicate(tree); }
};

template <class T>
constexpr T duplicate(const T& tree) {
  if constexpr (array_depth<T>() < 2) {
    return tree;
  } else if constexpr (Module<T> && std::is_aggregate_v<T>) {
    return [&]<auto... Pointers>(const Members<Pointers...>&) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"  // a Sequential's layers are in its bases
      return T{duplicate(tree.*Pointers)...};
#pragma GCC diagnostic pop
    }(T::etch_members());
  } else if constexpr (is_array<T> || is_tuple<T>) {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      if constexpr (is_array<T>) {
        return T{duplicate(tree[K])...};
      } else {
        return T(Duplicate<std::tuple_element_t<K, T>>{std::get<K>(tree)}...);
      }
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else {
    return tree;
  }
}

}  // namespace etch::detail
