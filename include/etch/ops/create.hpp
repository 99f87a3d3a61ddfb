// Tensors from nothing but their type and sizes.
#pragma once

#include <etch/detail/expression/make.hpp>

namespace etch {

namespace detail {

template <class T, class Shape>
constexpr dsl::Value emit_filled(LeafReader& reader) {
  const dsl::Value element = reader.next(info_of<T, Extents<>>);
  return dsl::broadcast(element, element.intern(Shape::value));
}

template <class T, class Shape>
constexpr dsl::Value emit_counting(LeafReader& reader) {
  return dsl::iota(reader.graph, dtype_of<T>, Shape::value);
}

void fill_data(Handle& handle, const TensorInfo& info, const Number& element);
void count_data(Handle& handle, const TensorInfo& info);

}  // namespace detail

/// The sizes of the run-time extents of `x`. It works under `jit` too.
template <Expression X>
constexpr Sizes sizes_of(const X& x) {
  const detail::Spec<X>& tensor = x;  // evaluates an expression, and copies no tensor
  const detail::TensorInfo& info = detail::info_for<X>();
  Sizes sizes;
  for (int k = 0; k < info.name_count; ++k) {
    sizes.add({info.names[k], detail::Access::handle(tensor).sizes[k]});
  }
  return sizes;
}

/// A tensor of type `X`, all 0. It takes no memory until it is written.
template <Expression X>
constexpr detail::Spec<X> zeros(const Sizes& sizes = {}) {
  detail::Spec<X> result;
  detail::take_sizes(detail::info_for<X>(), sizes, detail::Access::handle(result).sizes);
  return result;
}

/// A tensor of type `X` with one value everywhere. Throws if integers cannot hold it.
template <Expression X, std::convertible_to<typename X::Element> Number = typename X::Element>
constexpr detail::Spec<X> full(Number value, const Sizes& sizes = {}) {
  using namespace detail;
  Spec<X> result;
  Handle& handle = Access::handle(result);
  Handle element;
  element.set_number(number_as<typename X::Element>(value));
  if (__builtin_is_constant_evaluated()) {
    record(handle, emit_filled<typename X::Element, ShapeOf<X>>, &element, 1);
  }
  take_sizes(info_for<X>(), sizes, handle.sizes);
  if (!__builtin_is_constant_evaluated()) fill_data(handle, info_for<X>(), element.number);
  return result;
}

/// A tensor of type `X`, all 1.
template <Expression X>
constexpr detail::Spec<X> ones(const Sizes& sizes = {}) {
  return full<X>(1, sizes);
}

/// A tensor of type `X` that counts 0, 1, 2, ... in row-major order. Throws if integers cannot
/// count that far.
template <Expression X>
constexpr detail::Spec<X> arange(const Sizes& sizes = {}) {
  using namespace detail;
  static_cast<void>(sizeof(check_elements<Domain::number, Spec<X>>()));
  Spec<X> result;
  Handle& handle = Access::handle(result);
  if (__builtin_is_constant_evaluated()) {
    const Handle unused;  // an array of no leaves cannot be allocated here
    record(handle, emit_counting<typename X::Element, ShapeOf<X>>, &unused, 1);
  }
  take_sizes(info_for<X>(), sizes, handle.sizes);
  if (!__builtin_is_constant_evaluated()) count_data(handle, info_for<X>());
  return result;
}

}  // namespace etch
