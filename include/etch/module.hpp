// `ETCH_MODULE`, and walking the tensors of trees.
#pragma once

#include <boost/hana/define_struct.hpp>
#include <etch/detail/tree/leaves.hpp>

/// Declares the members of a struct that is a tree:
///
///     struct Net {
///       ETCH_MODULE(Net, (nn::Linear<4, 8>, hidden), (Tensor<float, 8>, scale));
///     };
///
/// The struct is a Boost.Hana struct of up to 39 members, and may have no other data members.
#define ETCH_MODULE(Name, ...)                                                          \
  static constexpr auto etch_members() {                                                \
    using Self [[maybe_unused]] = Name;                                                 \
    return ::etch::detail::Members<ETCH_DETAIL_EACH(ETCH_DETAIL_POINTER, __VA_ARGS__)>{ \
        {ETCH_DETAIL_EACH(ETCH_DETAIL_NAME, __VA_ARGS__)}};                             \
  }                                                                                     \
  BOOST_HANA_DEFINE_STRUCT(Name __VA_OPT__(, ) __VA_ARGS__)

// Hana's own accessors are slow to compile, so the macro lists plain member pointers as well.
#define ETCH_DETAIL_POINTER(member) &Self::BOOST_HANA_PP_BACK member
#define ETCH_DETAIL_NAME(member) BOOST_HANA_PP_STRINGIZE(BOOST_HANA_PP_BACK member)
#define ETCH_DETAIL_EACH(f, ...) __VA_OPT__(ETCH_DETAIL_SCAN48(ETCH_DETAIL_STEP(f, __VA_ARGS__)))
#define ETCH_DETAIL_STEP(f, first, ...) \
  f(first) __VA_OPT__(, ETCH_DETAIL_AGAIN ETCH_DETAIL_PARENTHESES(f, __VA_ARGS__))
#define ETCH_DETAIL_AGAIN() ETCH_DETAIL_STEP
#define ETCH_DETAIL_PARENTHESES ()
#define ETCH_DETAIL_SCAN48(...) \
  ETCH_DETAIL_SCAN16(ETCH_DETAIL_SCAN16(ETCH_DETAIL_SCAN16(__VA_ARGS__)))
#define ETCH_DETAIL_SCAN16(...) \
  ETCH_DETAIL_SCAN4(ETCH_DETAIL_SCAN4(ETCH_DETAIL_SCAN4(ETCH_DETAIL_SCAN4(__VA_ARGS__))))
#define ETCH_DETAIL_SCAN4(...) ETCH_DETAIL_SCAN(ETCH_DETAIL_SCAN(ETCH_DETAIL_SCAN(__VA_ARGS__)))
#define ETCH_DETAIL_SCAN(...) __VA_ARGS__

namespace etch {

namespace detail {

template <class F, bool OnlyParameters>
struct TensorVisitor {
  F& f;

  template <class Tree, class... Others>
  constexpr void operator()(Key /*key*/, Tree& tree, Others&... others) {
    using Plain = std::remove_cv_t<Tree>;
    if constexpr (!is_tensor<Plain>) {
      for_each_child(*this, tree, others...);
    } else if constexpr (!OnlyParameters ||
                         (!is_state<Plain> && RealElement<typename Plain::Element>)) {
      f(tree, others...);
    }
  }
};

template <class Tree>
constexpr auto tensor_types();

template <class... Children>
auto tensor_types_of(TypeList<Children...>)
    -> decltype((TypeList<>{} & ... & tensor_types<Children>()));

template <class T, std::size_t... K>
auto repeated_types(std::index_sequence<K...>)
    -> TypeList<std::conditional_t<true, T, std::index_sequence<K>>...>;

template <class Tree>
constexpr auto tensor_types() {
  if constexpr (is_tensor<Tree>) {
    return TypeList<TensorOf<Tree>>{};
  } else if constexpr (is_array<Tree>) {
    using Indices = std::make_index_sequence<std::tuple_size_v<Tree>>;
    return decltype(tensor_types_of(
        decltype(repeated_types<typename Tree::value_type>(Indices{})){})){};
  } else {
    return decltype(tensor_types_of(child_types<Tree>())){};
  }
}

template <class... Tensors>
constexpr std::tuple<Tensors...> tuple_of(TypeList<Tensors...> /*types*/, LeafSpan from) {
  std::tuple<Tensors...> result;
  copy_leaves(Leaves<sizeof...(Tensors)>(result).all(), from);
  return result;
}

}  // namespace detail

/// Calls `f` with the corresponding tensors of trees of one structure, for each real
/// tensor of the first that is not `State`. This is all that an optimizer needs.
template <class F, class Tree, class... Others>
constexpr void for_each_parameter(F f, Tree&& tree, Others&&... others) {
  if constexpr (detail::TreeCheck<std::remove_cvref_t<Tree>>::value) {
    detail::TensorVisitor<F, true>{f}({}, tree, others...);
  }
}

/// As `for_each_parameter`, but for every tensor: `State`, integers and bools too.
template <class F, class Tree, class... Others>
constexpr void for_each_tensor(F f, Tree&& tree, Others&&... others) {
  if constexpr (detail::TreeCheck<std::remove_cvref_t<Tree>>::value) {
    detail::TensorVisitor<F, false>{f}({}, tree, others...);
  }
}

/// A tree's tensors as a tuple, in the order of `for_each_tensor`.
template <class Tree>
constexpr auto leaves(const Tree& tree) {
  using namespace detail;
  if constexpr (TreeCheck<Tree>::value) {
    return tuple_of(tensor_types<Tree>(), Leaves<leaf_count<Tree>>(tree).all());
  } else {
    return Tensor<float, Invalid{}>{};
  }
}

}  // namespace etch
