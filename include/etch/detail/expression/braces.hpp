// Reads nested braces, as in `Tensor<float, 2, 2> x{{1, 2}, {3, 4}}`.
#pragma once

#include <etch/detail/expression/expression.hpp>

namespace etch::detail {

template <class T, int Rank>
struct Nested {
  using Braces = std::initializer_list<typename Nested<T, Rank - 1>::Braces>;
};

template <class T>
struct Nested<T, 0> {
  using Braces = T;
};

/// Notes each level's length in `extents`, which starts as -1. False if the lengths are uneven.
template <class Item>
constexpr bool measure(std::initializer_list<Item> items, Index* extents) {
  const auto count = static_cast<Index>(items.size());
  if (extents[0] >= 0 && extents[0] != count) return false;
  extents[0] = count;
  if constexpr (!Element<Item>) {
    for (const Item& item : items) {
      if (!measure(item, extents + 1)) return false;
    }
  }
  return true;
}

template <class Item, class Put>
constexpr void for_each_element(const Item& item, const Put& put) {
  if constexpr (Element<Item>) {
    put(item);
  } else {
    for (const auto& inner : item) for_each_element(inner, put);
  }
}

/// The first leaf holds the number of elements, and the others one each.
template <DType Type>
constexpr dsl::Value emit_literal(LeafReader& reader) {
  const Index count = reader.next_leaf().number.i64;
  dsl::Vector<Index> elements;
  for (Index i = 0; i < count; ++i) elements.push(constant_bits(reader.next_leaf(), Type));
  dsl::Graph* graph = reader.graph;
  const dsl::ListId shape = graph->pool.intern({1, {dsl::fixed(count)}});
  const dsl::ListId list = graph->pool.intern(elements.data, elements.size);
  return {graph, graph->add({dsl::opcode<dsl::Literal>, Type, shape, list, {}})};
}

[[noreturn]] void throw_bad_braces(const TensorInfo& info, const dsl::Shape& given, bool even);

template <class T, class Item>
constexpr void assign_braces(Handle& handle, const TensorInfo& info,
                             std::initializer_list<Item> items) {
  Index extents[max_rank] = {-1, -1, -1, -1, -1, -1, -1, -1};
  const bool even = measure(items, extents);
  dsl::Shape given{};
  for (int axis = 0; axis < info.shape.rank; ++axis) {
    given.push(dsl::fixed(extents[axis] < 0 ? 0 : extents[axis]));
  }
  const Conversion fit = conversion(given, info);
  if (!even || !fit.possible) {
    advice::the_braces_do_not_match_the_shape_of_the_tensor();
    throw_bad_braces(info, given, even);
  }
  if (__builtin_is_constant_evaluated()) {
    const Index count = given.count(0, given.rank).offset;
    auto* leaves = new Handle[static_cast<std::size_t>(count) + 1];
    Handle* next = leaves;
    (next++)->set_number(count);
    for_each_element(items, [&](T element) { (next++)->set_number(element); });
    record(handle, emit_literal<dtype_of<T>>, leaves, static_cast<int>(count) + 1);
    delete[] leaves;
  }
  for (int k = 0; k < info.name_count; ++k) handle.sizes[k] = fit.sizes[k];
  if (!__builtin_is_constant_evaluated()) {
    T* next = static_cast<T*>(fresh_data(handle, info));
    for_each_element(items, [&](T element) { *next++ = element; });
  }
}

}  // namespace etch::detail
