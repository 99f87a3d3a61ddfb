// Lists of integers in one flat array: shapes, attributes, programs, and in the end the whole plan.
#pragma once

#include <etch/dsl/graph/shape.hpp>
#include <etch/dsl/graph/vector.hpp>

namespace etch::detail::dsl {

/// A list is its length followed by its items, and is named by where it starts.
using ListId = int;

/// The empty list, and so the shape of a scalar.
inline constexpr ListId empty_list = 0;

constexpr Shape read_shape(const Index* words, ListId list) {
  const Index* item = words + list + 1;
  Shape shape{};
  shape.rank = static_cast<int>(words[list] / 3);
  for (int axis = 0; axis < shape.rank; ++axis, item += 3) {
    shape.dims[axis] = {item[0], item[1], item[2]};
  }
  return shape;
}

class WordPool {
 public:
  Vector<Index> words;

  constexpr WordPool() : words(1) {}

  /// `buffer` begins with a 0.
  constexpr WordPool(Index* buffer, int capacity) : words(buffer, 1, capacity) {}

  /// The list with these items. Equal lists have equal ids.
  constexpr ListId intern(const Index* items, int count) {
    if (count == 0) return empty_list;
    std::uint64_t hash = 0;
    for (int i = 0; i < count; ++i) hash = hash * 1000003 + static_cast<std::uint64_t>(items[i]);
    int& bucket = buckets_[hash % bucket_count];
    for (int e = bucket; e != 0; e = entries_.data[e].next) {
      const Index* list = words.data + entries_.data[e].list;
      int same = list[0] == count ? 0 : -1;
      while (same >= 0 && same < count && list[same + 1] == items[same]) ++same;
      if (same == count) return entries_.data[e].list;
    }
    entries_.push({words.size, bucket});
    bucket = entries_.size - 1;
    return append(items, count);
  }

  constexpr ListId intern(const Shape& shape) {
    if (shape.rank <= 0) return empty_list;  // or g++ for Arm warns that `items` is not set
    Index items[3 * max_rank];
    Index* item = items;
    for (int axis = 0; axis < shape.rank; ++axis) {
      const Dim& dim = shape.dims[axis];
      *item++ = dim.offset;
      *item++ = dim.scale;
      *item++ = dim.names;
    }
    return intern(items, 3 * shape.rank);
  }

  /// A new list, without looking for an equal one.
  constexpr ListId append(const Index* items, int count) {
    const ListId list = words.size;
    Index* const to = words.extend(count + 1);
    to[0] = count;
    for (int i = 0; i < count; ++i) to[i + 1] = items[i];
    return list;
  }

 private:
  static constexpr int bucket_count = 251;
  struct Entry {
    ListId list;
    int next;
  };

  Vector<Entry> entries_{1};
  int buckets_[bucket_count] = {};
};

}  // namespace etch::detail::dsl
