// `Tensor`, and evaluating and printing expressions.
#pragma once

#include <concepts>
#include <etch/detail/expression/braces.hpp>
#include <etch/detail/expression/numbers.hpp>
#include <etch/detail/expression/statement.hpp>
#include <iosfwd>
#include <source_location>
#include <span>

namespace etch {

namespace detail {

template <class X>
using ShapeOf = Access::Shape<X>;

/// The tensor type of a tensor, a `State` or a lazy expression.
template <Expression X>
using TensorOf = Access::Value<X>;

template <class X>
struct WithFormulas {
  using Type = X;
};

template <class T, auto... E>
  requires(is_formula<decltype(E)> || ...)
struct WithFormulas<Tensor<T, E...>> {
  using Type = Tensor<T, spelled_out<E>()...>;
};

template <class X>
struct WithFormulas<const X> {
  using Type = const typename WithFormulas<X>::Type;
};

template <class X>
struct WithFormulas<X&> {
  using Type = typename WithFormulas<X>::Type&;
};

template <class... Xs>
struct WithFormulas<TypeList<Xs...>> {
  using Type = TypeList<typename WithFormulas<Xs>::Type...>;
};

/// A type as an error should show it. A compiler prints a written formula as a number.
template <class X>
using Shown = typename WithFormulas<X>::Type;

template <class X>
constexpr const TensorInfo& info_for() {
  return info_of<typename X::Element, ShapeOf<X>>;
}

template <class From, class To>
inline constexpr Conversion conversion_of = conversion(ShapeOf<From>::value, info_for<To>());

template <class E>
constexpr bool is_extent(E extent) {
  if constexpr (std::is_same_v<E, int>) return extent >= 0;
  return RuntimeExtent<E> || std::is_same_v<E, Invalid>;
}

/// The extents that a tensor works with: its own, unless its type is refused.
template <class T, auto... E>
constexpr auto check_tensor() {
  constexpr bool element = Element<T> || (QuantizedElement<T> && sizeof...(E) == 2) ||
                           (std::is_convertible_v<decltype(E), Invalid> || ...);
  constexpr bool extents = (is_extent(E) && ...);
  constexpr bool few_axes = sizeof...(E) <= max_rank;
  static_assert(element,
                "Tensor: elements are float, double, bfloat16, float16, int8_t, uint8_t, int32_t, "
                "int64_t or bool");
  static_assert(extents, "Tensor: an extent is an int from 0 up, or a run-time one such as batch");
  static_assert(few_axes, "Tensor: there are at most 8 axes");
  if constexpr (element && extents && few_axes && (is_formula<decltype(E)> || ...)) {
    return Extents<as_extent<E>...>{};
  } else if constexpr (element && extents && few_axes) {
    return Extents<E...>{};
  } else {
    return InvalidExtents{};
  }
}

template <class From, class To>
constexpr auto check_assignment() {
  constexpr bool asked = ShapeOf<From>::valid && ShapeOf<To>::valid;
  constexpr bool same_type = std::is_same_v<typename From::Element, typename To::Element>;
  constexpr bool same_shape = conversion_of<From, To>.possible;
  constexpr bool types_agree = !asked || same_type;
  constexpr bool shapes_agree = !asked || !same_type || same_shape;
  static_assert(types_agree, "Tensor: cannot assign another element type; use cast<T>(x)");
  static_assert(shapes_agree,
                "Tensor: cannot assign a value of another shape; if the run-time sizes are equal, "
                "use same_extents");
  return std::bool_constant<(asked && same_type && same_shape)>{};
}

template <class X>
constexpr auto check_one_element() {
  constexpr bool one = ShapeOf<X>::value.count(0, ShapeOf<X>::value.rank).is(1);
  static_assert(one, "item: the tensor must have exactly one element; reduce it or use values()");
  return 0;
}

/// For `x(0, 1) = 3`, g++ quotes this name and clang the line of the operator, but only if that
/// gives a reference.
template <class X>
struct ElementsAreReadOnlySoWriteThroughMutableValues : ExpressionBase {
  template <std::integral... Indices>
  constexpr const auto& operator()(Indices... indices) & {  // write through mutable_values()
    return static_cast<const X&>(*this).element(indices...);
  }

 private:
  friend X;
  constexpr ElementsAreReadOnlySoWriteThroughMutableValues() = default;
};

void print(std::ostream& stream, const Handle& handle, const TensorInfo& info);

}  // namespace detail

/// A row-major array whose shape is part of its type. It is a value: copies share memory only
/// until one is written. It starts as zeros, with run-time extents of 0.
template <class T, auto... E>
class Tensor : public detail::ElementsAreReadOnlySoWriteThroughMutableValues<Tensor<T, E...>> {
  friend detail::Access;
  friend detail::ElementsAreReadOnlySoWriteThroughMutableValues<Tensor>;
  using Shape = decltype(detail::check_tensor<T, E...>());
  using Tree = detail::Leaf<T, Shape>;
  using Value = Tensor;

 public:
  using Element = T;
  static constexpr int rank = sizeof...(E);

  constexpr Tensor() = default;
  constexpr Tensor(const Tensor&) = default;
  constexpr Tensor(Tensor&&) noexcept = default;
  constexpr ~Tensor() = default;

  // Only to a variable: assigning to what an op has just returned would do nothing.
  constexpr Tensor& operator=(const Tensor&) & = default;
  constexpr Tensor& operator=(Tensor&&) & noexcept = default;

  /// A scalar from a number. Throws if an integer is out of the range of `T`.
  template <class Number>
    requires(detail::PlainNumeric<Number> && rank == 0 &&
             (detail::RealElement<T> || !detail::RealElement<Number>))
  constexpr Tensor(Number number) {
    handle_.set_number(detail::number_as<T>(number));
  }

  /// From nested braces, which also give the run-time extents.
  constexpr Tensor(typename detail::Nested<T, (rank > 0 ? rank : 1)>::Braces elements)
    requires(rank > 0)
  {
    detail::assign_braces<T>(handle_, info(), elements);
  }

  /// Copies elements in row-major order. A lone run-time extent need not be given.
  explicit Tensor(std::span<const T> elements, const Sizes& sizes = {})
    requires detail::Element<T>
  {
    detail::assign_data(handle_, info(), sizes, elements.data(),
                        static_cast<detail::Index>(elements.size()));
  }

  /// Evaluates an expression. Its static extents may become run-time ones.
  template <Expression X>
    requires(!std::is_base_of_v<Tensor, X>)
  constexpr Tensor(const X& x) {
    using From = detail::Access::Value<X>;
    if constexpr (decltype(detail::check_assignment<detail::Shown<From>,
                                                    detail::Shown<Tensor>>())::value) {
      if constexpr (std::is_base_of_v<From, X>) {
        handle_ = detail::Access::handle(x);
      } else {
        detail::evaluate<detail::Access::Tree<X>, detail::Access::Tree<From>>(
            handle_, detail::Access::handles(x));
      }
      if constexpr (!std::is_same_v<From, Tensor>) {
        constexpr detail::Conversion fit = detail::conversion_of<From, Tensor>;
        detail::convert(handle_, detail::info_for<From>(), info(), fit);
      }
    }
  }

  /// The size of an axis; a negative one counts from the end.
  [[nodiscard]] constexpr std::int64_t extent(
      int axis, std::source_location caller = std::source_location::current()) const {
    if (axis >= -rank && axis < rank) {
      const detail::dsl::Dim& dim = Shape::value.dims[detail::dsl::axis_of(rank, axis)];
      if (dim.is_static()) return dim.offset;
    }
    if (__builtin_is_constant_evaluated() && handle_.node != detail::dsl::no_node) {
      handle_.graph->extent_read_in = caller.file_name();
      handle_.graph->extent_read_at = static_cast<int>(caller.line());
      return 2;  // any size will do, since the trace is refused
    }
    detail::advice::runtime_sizes_are_unknown_under_jit_so_use_sizes_of();
    return detail::extent_at(info(), handle_.sizes, axis);
  }

  /// The value of a tensor of one element.
  [[nodiscard]] constexpr T item() const {
    static_cast<void>(sizeof(detail::check_one_element<Tensor>()));
    return *data();
  }
  constexpr explicit operator bool() const { return item() != T{}; }

  /// One element. Throws if an index is out of range.
  template <std::integral... Indices>
  constexpr T operator()(Indices... indices) const& {
    return element(indices...);
  }
  using detail::ElementsAreReadOnlySoWriteThroughMutableValues<Tensor>::operator();

  /// The elements in row-major order, valid until the tensor changes.
  [[nodiscard]] constexpr std::span<const T> values() const& {
    const T* elements = data();
    return {elements, count()};
  }
  void values() const&& = delete;

  /// The elements for writing, valid until the tensor is assigned. Until then a copy of the tensor,
  /// as an expression holds one, takes memory of its own, so that the span does not reach it.
  [[nodiscard]] constexpr std::span<T> mutable_values() & {
    detail::advice::values_are_unknown_under_jit_so_return_the_tensor_or_use_where();
    return {static_cast<T*>(detail::lend_data(handle_, info())), count()};
  }
  std::span<T> mutable_values() && = delete;

 private:
  static constexpr const detail::TensorInfo& info() { return detail::info_of<T, Shape>; }

  template <class... Indices>
  [[nodiscard]] constexpr const T& element(Indices... indices) const {
    static_assert(!detail::QuantizedElement<T>,
                  "Tensor: to read a quantised weight, use cast<float>(x)");
    constexpr bool one_per_axis = sizeof...(Indices) == rank || !Shape::valid;
    static_assert(one_per_axis, "Tensor: an element needs one index for each axis");
    const T* elements = data();
    const detail::Index position[detail::max_rank + 1] = {static_cast<detail::Index>(indices)...};
    return elements[detail::element_offset(info(), handle_.sizes, position)];
  }
  [[nodiscard]] std::size_t count() const {
    static_assert(!detail::QuantizedElement<T>,
                  "Tensor: to read a quantised weight, use cast<float>(x)");
    return static_cast<std::size_t>(detail::element_count(info(), handle_.sizes));
  }
  [[nodiscard]] constexpr const T* data() const {
    detail::advice::values_are_unknown_under_jit_so_return_the_tensor_or_use_where();
    return static_cast<const T*>(detail::read_data(handle_, info()));
  }

  detail::Handle handle_;
};

template <class Ops, class T, auto... E>
Tensor(const Lazy<Ops, T, E...>&) -> Tensor<T, E...>;

/// A tensor without axes.
template <class T>
using Scalar = Tensor<T>;

namespace detail {

template <int Axis, auto First, auto... Rest>
constexpr auto nth_extent(Extents<First, Rest...> /*shape*/) {
  if constexpr (Axis == 0) {
    return First;
  } else {
    return nth_extent<Axis - 1>(Extents<Rest...>{});
  }
}

template <class T, auto... E>
NewTensor<T, E...> tensor_with(Extents<E...>);

/// The tensor type that has a shape.
template <class T, class Shape>
using TensorWith = decltype(tensor_with<T>(Shape{}));

}  // namespace detail

/// One extent of a tensor or expression type, for use in another type.
template <Expression X, int Axis>
inline constexpr auto extent_of = [] {
  using Shape = detail::ShapeOf<std::remove_cvref_t<X>>;
  constexpr bool exists = detail::dsl::has_axis(Shape::value, Axis);
  static_assert(exists || !Shape::valid, "extent_of: the axis is out of range");
  if constexpr (exists) {
    return detail::nth_extent<detail::dsl::axis_of(Shape::value.rank, Axis)>(Shape{});
  } else {
    return 0;
  }
}();

/// Evaluates an expression, fused, with `Host` or `Cuda`.
template <Expression X, detail::Executor E = Host>
constexpr detail::Access::Value<X> eval(const X& x, E executor = {}) {
  if constexpr (std::is_base_of_v<detail::Access::Value<X>, X>) {
    return x;
  } else {
    using detail::Access;
    Access::Value<X> result;
    detail::evaluate<Access::Tree<X>, Access::Tree<Access::Value<X>>>(Access::handle(result),
                                                                      Access::handles(x), executor);
    return result;
  }
}

/// Prints as NumPy's `print` does.
template <Expression X>
std::ostream& operator<<(std::ostream& stream, const X& x) {
  const auto tensor = eval(x);
  detail::print(stream, detail::Access::handle(tensor), detail::info_for<X>());
  return stream;
}

}  // namespace etch
