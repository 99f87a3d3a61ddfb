// Tensors from nothing but their type and sizes.
#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/detail/tree/leaves.hpp>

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

/// Gives each tensor the sizes that it has names for. Throws if one name lacks a size, while a size
/// has no use.
ETCH_OUTLINED constexpr void size_leaves(LeafSpan leaves, const Sizes& sizes) {
  const NamedSize* unused = sizes.end();
  for (const NamedSize& size : sizes) {
    if (size.value < 0) throw_bad_size(size);
    bool used = false;
    for (const LeafRef& leaf : leaves) {
      const int k = leaf.info->find(size.name->id);
      if (k == leaf.info->name_count) continue;
      leaf.handle->sizes[k] = size.value;
      used = true;
    }
    if (!used) unused = &size;
  }
  for (const LeafRef& leaf : unused == sizes.end() ? LeafSpan{} : leaves) {
    for (int k = 0; k < leaf.info->name_count; ++k) {
      bool given = false;
      for (const NamedSize& size : sizes) given = given || size.name->id == leaf.info->names[k]->id;
      if (!given) throw_missing_size(*leaf.info->names[k], *unused->name);
    }
  }
}

void fill_data(Handle& handle, const TensorInfo& info, const Number& element);
void count_data(Handle& handle, const TensorInfo& info);

}  // namespace detail

/// The sizes of the run-time extents of one tensor or several. It works under `jit` too.
template <Expression X, Expression... Others>
constexpr Sizes sizes_of(const X& x, const Others&... others) {
  const detail::TensorOf<X>& tensor = x;  // evaluates an expression, and copies no tensor
  const detail::TensorInfo& info = detail::info_for<X>();
  Sizes sizes;
  if constexpr (sizeof...(Others) > 0) sizes = sizes_of(others...);
  for (int k = 0; k < info.name_count; ++k) {
    sizes.add({info.names[k], detail::Access::handle(tensor).sizes[k]});
  }
  return sizes;
}

/// A tensor of type `X`, all 0. It takes no memory until it is written.
template <Expression X>
constexpr detail::TensorOf<X> zeros(const Sizes& sizes = {}) {
  detail::TensorOf<X> result;
  detail::take_sizes(detail::info_for<X>(), sizes, detail::Access::handle(result).sizes);
  return result;
}

/// A tree whose tensors are all 0, and have these sizes.
template <class Tree>
  requires(!Expression<Tree>)
constexpr Tree zeros(const Sizes& sizes = {}) {
  using namespace detail;
  Tree tree{};
  if constexpr (TreeCheck<Tree>::value) {
    const Leaves<leaf_count<Tree>> leaves(tree);
    set_to_zeros(leaves.all());
    size_leaves(leaves.all(), sizes);
  }
  return tree;
}

/// A tensor of type `X` with one value everywhere. Throws if integers cannot hold it.
template <Expression X, std::convertible_to<typename X::Element> Number = typename X::Element>
constexpr detail::TensorOf<X> full(Number value, const Sizes& sizes = {}) {
  using namespace detail;
  TensorOf<X> result;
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
constexpr detail::TensorOf<X> ones(const Sizes& sizes = {}) {
  return full<X>(1, sizes);
}

/// A tensor of type `X` that counts 0, 1, 2, ... in row-major order. Throws if integers cannot
/// count that far.
template <Expression X>
constexpr detail::TensorOf<X> arange(const Sizes& sizes = {}) {
  using namespace detail;
  static_cast<void>(sizeof(check_elements<Domain::number, Spec<X>>()));
  TensorOf<X> result;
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
