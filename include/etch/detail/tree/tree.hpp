// What counts as a tree, and how to reach its children.
#pragma once

#include <array>
#include <boost/hana/accessors.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <etch/state.hpp>
#include <tuple>
#include <utility>

namespace etch::detail {

template <class T>
inline constexpr bool is_state = false;
template <class X>
inline constexpr bool is_state<State<X>> = true;

template <class T>
inline constexpr bool is_tensor = is_state<T>;
template <class T, auto... E>
inline constexpr bool is_tensor<Tensor<T, E...>> = true;

/// For the deduced type of a forwarding reference.
template <class T>
inline constexpr bool is_assignable_tensor =
    std::is_lvalue_reference_v<T> && is_tensor<std::remove_reference_t<T>>;

template <class T>
inline constexpr bool is_array = false;
template <class T, std::size_t N>
inline constexpr bool is_array<std::array<T, N>> = true;

template <class T>
inline constexpr bool is_tuple = false;
template <class... Ts>
inline constexpr bool is_tuple<std::tuple<Ts...>> = true;
template <class A, class B>
inline constexpr bool is_tuple<std::pair<A, B>> = true;

template <class T>
concept Module = requires { T::etch_members(); };

template <class T>
concept HanaStruct = !Module<T> && boost::hana::Struct<T>::value;

/// A child's name in its parent: a member's name, or else a number.
struct Key {
  const char* name = "";
  int number = -1;
};

/// A member without a name is known by its position.
template <auto... Pointers>
struct Members {
  const char* names[sizeof...(Pointers) + 1];
};

constexpr Key member_key(const char* const* names, int& next) {
  const int k = next++;
  return {names[k], *names[k] == 0 ? k : -1};
}

template <auto Pointer, class Visitor, class... Trees>
constexpr void visit_member(Visitor& visitor, Key key, Trees&... trees) {
  visitor(key, trees.*Pointer...);
}

/// Most walks are of one tree, and then need no function for each member.
template <class Visitor, auto... Pointers, class Tree, class... Others>
ETCH_OUTLINED constexpr void visit_members(Visitor& visitor, const Members<Pointers...>& members,
                                           Tree& tree, Others&... others) {
  [[maybe_unused]] int k = 0;
  if constexpr (sizeof...(Others) == 0) {
    (visitor(member_key(members.names, k), tree.*Pointers), ...);
  } else {
    (visit_member<Pointers>(visitor, member_key(members.names, k), tree, others...), ...);
  }
}

template <std::size_t K, class Visitor, class... Trees>
constexpr void visit_element(Visitor& visitor, Trees&... trees) {
  visitor(Key{"", static_cast<int>(K)}, std::get<K>(trees)...);
}

/// Calls `visitor(key, child, the others' children...)` for each child of `tree`.
template <class Visitor, class Tree, class... Others>
constexpr void for_each_child(Visitor& visitor, Tree& tree, Others&... others) {
  using T = std::remove_cv_t<Tree>;
  if constexpr (Module<T>) {
    visit_members(visitor, T::etch_members(), tree, others...);
  } else if constexpr (is_array<T>) {
    for (std::size_t k = 0; k < tree.size(); ++k) {
      visitor(Key{"", static_cast<int>(k)}, tree[k], others[k]...);
    }
  } else if constexpr (is_tuple<T>) {
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      (visit_element<K>(visitor, tree, others...), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (HanaStruct<T>) {
    const auto visit = [&](const auto& member) {
      const auto& get = boost::hana::second(member);
      visitor(Key{boost::hana::first(member).c_str()}, get(tree), get(others)...);
    };
    boost::hana::unpack(boost::hana::accessors<T>(),
                        [&](const auto&... members) { (visit(members), ...); });
  }
}

template <class T, auto... Pointers>
auto member_types(Members<Pointers...>)
    -> TypeList<std::remove_cvref_t<decltype(std::declval<T&>().*Pointers)>...>;

template <template <class...> class Tuple, class... Ts>
TypeList<std::remove_cvref_t<Ts>...> element_types(const Tuple<Ts...>&);

template <class T>
constexpr auto child_types() {
  if constexpr (Module<T>) {
    return decltype(member_types<T>(T::etch_members())){};
  } else if constexpr (is_array<T>) {
    return TypeList<typename T::value_type>{};
  } else if constexpr (is_tuple<T>) {
    return decltype(element_types(std::declval<T>())){};
  } else if constexpr (HanaStruct<T>) {
    return boost::hana::unpack(boost::hana::accessors<T>(), []<class... Pairs>(const Pairs&...) {
      return TypeList<std::remove_cvref_t<decltype(boost::hana::second(std::declval<Pairs>())(
          std::declval<T&>()))>...>{};
    });
  } else {
    return TypeList<>{};
  }
}

template <class>
struct Anything {
  template <class T>
  operator T() const;
};

/// Whether a struct has data beside the members it lists. Its size shows most such data; what
/// hides in the padding still takes an initialiser.
template <class T, class... Listed>
constexpr bool has_unlisted_members(TypeList<Listed...> /*listed*/) {
  Index size = 0;
  ((size = round_up(size, alignof(Listed)) + Index{sizeof(Listed)}), ...);
  if (Index{sizeof(T)} > round_up(size > 0 ? size : 1, alignof(T))) return true;
  if constexpr (std::is_aggregate_v<T>) {
    return requires { T{Anything<Listed>{}..., Anything<void>{}}; };
  }
  return false;
}

// Why a type is no tree.
template <class Member>
struct PlainNumber {};
template <class Struct>
struct UnlistedMember {};
template <class Type>
struct NotATree {};

/// `Flaw` is void for a tree.
template <class T>
struct TreeTraits;

template <class... Flaws>
struct FirstFlaw {
  using Type = void;
};
template <class Flaw, class... Rest>
struct FirstFlaw<Flaw, Rest...> {
  using Type = std::conditional_t<std::is_void_v<Flaw>, typename FirstFlaw<Rest...>::Type, Flaw>;
};

template <class T, class... Children>
constexpr auto find_flaw(TypeList<Children...> children) {
  if constexpr (is_tensor<T>) {
    return FirstFlaw<>{};
  } else if constexpr (Module<T> || HanaStruct<T>) {
    constexpr bool unlisted = has_unlisted_members<T>(decltype(children){});
    return FirstFlaw<std::conditional_t<unlisted, UnlistedMember<T>, void>,
                     typename TreeTraits<Children>::Flaw...>{};
  } else if constexpr (is_array<T> || is_tuple<T> || std::is_empty_v<T>) {
    return FirstFlaw<typename TreeTraits<Children>::Flaw...>{};
  } else {
    return FirstFlaw<std::conditional_t<PlainNumeric<T>, PlainNumber<T>, NotATree<T>>>{};
  }
}

template <class T, class... Children>
constexpr int count_leaves(TypeList<Children...> /*children*/) {
  constexpr int each = (TreeTraits<Children>::leaves + ... + (is_tensor<T> ? 1 : 0));
  if constexpr (is_array<T>) return each * static_cast<int>(std::tuple_size_v<T>);
  return each;
}

template <class T>
struct TreeTraits {
  using Flaw = typename decltype(find_flaw<T>(child_types<T>()))::Type;
  static constexpr int leaves = count_leaves<T>(child_types<T>());
};

template <class T>
concept Tree = std::is_void_v<typename TreeTraits<std::remove_cv_t<T>>::Flaw>;

template <template <class> class Kind, class Flaw>
inline constexpr bool is_flaw = false;
template <template <class> class Kind, class T>
inline constexpr bool is_flaw<Kind, Kind<T>> = true;

template <class Flaw>
constexpr auto check_tree() {
  static_assert(!is_flaw<PlainNumber, Flaw>,
                "etch: tracing cannot see a plain number in an argument; make it a Scalar<T>");
  static_assert(!is_flaw<UnlistedMember, Flaw>,
                "etch: a module has a data member outside ETCH_MODULE; list it there");
  static_assert(!is_flaw<NotATree, Flaw>,
                "etch: a tree is a tensor, an empty struct, or an array, tuple, pair or "
                "ETCH_MODULE struct of trees");
  return std::is_void<Flaw>{};
}

template <class... Trees>
using FlawOf = typename FirstFlaw<typename TreeTraits<std::remove_cv_t<Trees>>::Flaw...>::Type;

/// True if all are trees. Otherwise false, after one error.
template <class... Trees>
using TreeCheck = decltype(check_tree<FlawOf<Trees...>>());

}  // namespace etch::detail
