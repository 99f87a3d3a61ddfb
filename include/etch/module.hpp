// `ETCH_MODULE`, and walking the parameters of trees.
#pragma once

#include <boost/hana/define_struct.hpp>
#include <etch/detail/tree/tree.hpp>

/// Declares the members of a struct that is a tree:
///
///     struct Net {
///       ETCH_MODULE(Net, (nn::Linear<4, 8>, hidden), (Tensor<float, 8>, scale));
///     };
///
/// The struct is a Boost.Hana struct of up to 40 members, and may have no other data members.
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

template <class F>
struct ParameterVisitor {
  F& f;

  template <class Tree, class... Others>
  constexpr void operator()(Key /*key*/, Tree& tree, Others&... others) {
    using Plain = std::remove_cv_t<Tree>;
    if constexpr (!is_tensor<Plain>) {
      for_each_child(*this, tree, others...);
    } else if constexpr (!is_state<Plain> && std::is_floating_point_v<typename Plain::Element>) {
      f(tree, others...);
    }
  }
};

}  // namespace detail

/// Calls `f` with the corresponding tensors of trees of one structure, for each float or double
/// tensor of the first that is not `State`. This is all that an optimizer needs.
template <class F, class Tree, class... Others>
constexpr void for_each_parameter(F f, Tree&& tree, Others&&... others) {
  if constexpr (detail::TreeCheck<std::remove_cvref_t<Tree>>::value) {
    detail::ParameterVisitor<F>{f}({}, tree, others...);
  }
}

}  // namespace etch
