// One call of attention or of its gradient, as both back ends take it.
#pragma once

#include <cstddef>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/scramble.hpp>

namespace etch::detail {

/// One head's part of an array.
struct HeadMatrix {
  std::byte* data;
  DType type;
  Index row;  // these two are strides, in elements
  Index column;

  template <class T>
  [[nodiscard]] ETCH_KERNEL T& at(Index r, Index c = 0) const {
    return reinterpret_cast<T*>(data)[r * row + c * column];
  }

  /// The part from row `r` on.
  [[nodiscard]] HeadMatrix from_row(Index r) const {
    return {data + r * row * size_of(type), type, row, column};
  }
};

/// An array [..., heads, rows, columns], with strides of 0 where it is broadcast.
struct HeadArray {
  std::byte* data = nullptr;  // null if the call has no such array
  DType type = DType::f32;
  int element_bytes = 0;
  bool has_key_heads = false;
  Index strides[max_rank] = {};
};

/// The arrays are as `dsl::AttentionForm` describes them.
struct AttentionCall {
  int head_axis = 0;
  Index sizes[max_rank] = {};  // up to that axis, on which it has the query's heads
  Index group = 1;             // how many of those share a key head
  Index queries = 0;
  Index keys = 0;
  Index depth = 0;
  Index width = 0;
  double scale = 1;
  bool causal = false;
  HeadArray query{}, key{}, value{}, mask{}, dropout_keys{}, probability{}, past{};
  HeadArray output{}, statistics{};
  HeadArray output_gradient{}, query_gradient{}, key_gradient{}, value_gradient{};

  /// The query's, over all samples.
  [[nodiscard]] constexpr Index heads() const {
    Index count = 1;
    for (int axis = 0; axis <= head_axis; ++axis) count *= sizes[axis];
    return count;
  }

  [[nodiscard]] constexpr HeadMatrix of(const HeadArray& array, Index head) const {
    if (array.data == nullptr) return {};
    Index offset = 0;
    for (int axis = head_axis; axis >= 0; --axis) {
      const Index position = head % sizes[axis];
      offset += (axis == head_axis && array.has_key_heads ? position / group : position) *
                array.strides[axis];
      head /= sizes[axis];
    }
    return {array.data + offset * array.element_bytes, array.type, array.strides[head_axis + 1],
            array.strides[head_axis + 2]};
  }
};

/// What decides which keys a query of one head sees, and which of their weights it drops.
template <class T>
struct HeadFilter {
  HeadMatrix mask;
  HeadMatrix dropout_keys;
  Index keys;
  Index seen_by_first = keys;   // each later query sees one more
  std::uint32_t threshold = 0;  // a weight is dropped if its bits are below this
  T gain = 1;

  /// `call` is an `AttentionCall`, or one with a quicker way to find a head.
  constexpr HeadFilter(const auto& call, Index head)
      : mask(call.of(call.mask, head)),
        dropout_keys(call.of(call.dropout_keys, head)),
        keys(call.keys) {
    if (call.causal) seen_by_first = 1;
    if (call.past.data != nullptr) seen_by_first += call.of(call.past, head).template at<Index>(0);
    if (!drops()) return;
    const T p = call.of(call.probability, head).template at<T>(0);
    threshold = p < 1 ? static_cast<std::uint32_t>(p * T{0x1p32}) : 0;
    gain = p < 1 ? 1 / (1 - p) : 0;
  }

  [[nodiscard]] constexpr bool drops() const { return dropout_keys.data != nullptr; }

  /// How many keys a query sees, but for the mask.
  [[nodiscard]] constexpr Index seen_by(Index query) const {
    return seen_by_first + query < keys ? seen_by_first + query : keys;
  }

  [[nodiscard]] constexpr std::uint32_t dropout_key(Index query) const {
    return static_cast<std::uint32_t>(dropout_keys.at<Index>(query));
  }

  /// A score after the mask: minus infinity if that hides it.
  [[nodiscard]] constexpr T masked(T score, Index query, Index key) const {
    constexpr T hidden = -std::numeric_limits<T>::infinity();
    if (mask.data == nullptr) return score;
    if (mask.type == DType::boolean) return mask.at<bool>(query, key) ? score : hidden;
    const T added = mask.at<T>(query, key);
    return added == hidden ? hidden : score + added;
  }
};

}  // namespace etch::detail
