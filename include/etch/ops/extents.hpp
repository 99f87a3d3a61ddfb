// Ops on a tensor's extents.
#pragma once

#include <etch/detail/expression/make.hpp>

namespace etch {
namespace detail {

template <class To, class From>
constexpr auto check_same_extents() {
  using Rule = Infer<dsl::same_extents_rule, ShapeOf<From>, ShapeOf<To>>;
  constexpr bool typed =
      !Rule::asked || std::is_same_v<typename To::Element, typename From::Element>;
  constexpr bool fits = !typed || Rule::outcome.error == ShapeError::none;
  static_assert(typed, "same_extents: the element types differ; use cast<T>(x)");
  static_assert(fits, "same_extents: the ranks or the static extents differ");
  return std::bool_constant<(Rule::asked && typed && fits)>{};
}

/// Outside `jit`: gives a handle the sizes that its extents mean in another type.
void rename_extents(Handle& handle, const TensorInfo& from, const TensorInfo& to);

template <class From, class To>
constexpr dsl::Value emit_same_extents(LeafReader& reader) {
  const dsl::Value x = reader.next(info_for<From>());
  spell_names(*reader.graph, info_for<To>());
  return dsl::same_extents(x, info_for<To>().shape);
}

template <class T>
constexpr dsl::Value extent_as(dsl::Value x, const dsl::Numbers& axis) {
  const dsl::Dim extent = x.shape().dims[dsl::axis_of(x.rank(), axis.items[0])];
  return dsl::extent_value(x.graph, dtype_of<T>, extent);
}

template <class T, int Axis, class X>
constexpr auto check_extent_value() {
  constexpr bool typed = Element<T> && sizeof(T) >= 4;
  constexpr bool exists = !ShapeOf<X>::valid || dsl::has_axis(ShapeOf<X>::value, Axis);
  static_assert(typed, "extent_value: its type is float, double, int32_t or int64_t");
  static_assert(exists, "extent_value: the axis is out of range");
  using To = std::conditional_t<typed, T, float>;
  using Shape = std::conditional_t<typed && exists && ShapeOf<X>::valid, Extents<>, InvalidExtents>;
  return Checked<AnyExtents<extent_as<To>, Ints<Axis>>, To, To, Shape>{};
}

}  // namespace detail

/// `x` as the type `To`, without a copy. Throws if the sizes differ. Outside `jit` a name may also
/// take a new size, as from `past + length` to `past`.
template <Expression To, Expression X>
constexpr detail::TensorOf<To> same_extents(const X& x) {
  using namespace detail;
  TensorOf<To> result;
  if constexpr (decltype(check_same_extents<Spec<To>, Spec<X>>())::value) {
    const TensorOf<X>& tensor = x;
    if (__builtin_is_constant_evaluated()) {
      record(Access::handle(result), emit_same_extents<TensorOf<X>, TensorOf<To>>,
             &Access::handle(tensor), 1);
    } else {
      Access::handle(result) = Access::handle(tensor);
      rename_extents(Access::handle(result), info_for<X>(), info_for<To>());
    }
  }
  return result;
}

/// The extent of an axis as a `Scalar<T>`, under `jit` too.
template <class T, int Axis, Expression X>
constexpr Scalar<T> extent_value(const X& x) {
  return detail::make(detail::check_extent_value<T, Axis, detail::Spec<X>>(), x);
}

}  // namespace etch
