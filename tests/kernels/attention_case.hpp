#pragma once

#include <deque>
#include <etch/kernels/attention.hpp>
#include <span>

#include "support/dice.hpp"

namespace test {

using namespace etch::detail;

inline constexpr HeadArray AttentionCall::* attention_results[] = {
    &AttentionCall::output, &AttentionCall::statistics, &AttentionCall::query_gradient,
    &AttentionCall::key_gradient, &AttentionCall::value_gradient};

/// A random call on [samples, heads, rows, columns], twice: for the fast kernels, with its keys and
/// values as `Stored` and its other inputs as `Query`, and for the plain ones.
template <class T, class Stored, class Query = T, class Bytes = std::vector<std::byte>>
class AttentionCase {
 public:
  AttentionCall fast;
  AttentionCall plain;

  explicit AttentionCase(Dice& dice, std::initializer_list<Index> depths = {3, 8, 32},
                         std::initializer_list<Index> widths = {1, 8, 21, 104})
      : dice_(dice) {
    const Index key_heads = dice.between(1, 2);
    fast = {.head_axis = 1,
            .sizes = {dice.between(1, 2)},
            .group = dice.between(1, 3),
            .queries = dice.between(0, dice.pick({3, 20, 140})),
            .keys = dice.between(0, dice.pick({20, 200, 300})),
            .depth = dice.pick(depths),
            .width = dice.pick(widths),
            .scale = dice.real(0.1, 2),
            .causal = dice.one_in(2)};
    const Index heads = fast.sizes[1] = key_heads * fast.group;
    add_options();
    plain = fast;
    add_input<Query>(&AttentionCall::query, heads, fast.queries, fast.depth);
    add_input<Query>(&AttentionCall::output_gradient, heads, fast.queries, fast.width);
    add_input<Stored>(&AttentionCall::key, key_heads, fast.keys, fast.depth);
    add_input<Stored>(&AttentionCall::value, key_heads, fast.keys, fast.width);
    for (AttentionCall* call : {&fast, &plain}) {
      call->key.has_key_heads = call->value.has_key_heads = true;
      call->output = reals<T>(heads, fast.queries, fast.width);
      call->statistics = reals<T>(heads, fast.queries, 2);
    }
  }

  void add_gradients() {
    for (AttentionCall* call : {&fast, &plain}) {
      call->query_gradient = reals<T>(fast.sizes[1], fast.queries, fast.depth);
      call->key_gradient = reals<T>(fast.sizes[1] / fast.group, fast.keys, fast.depth);
      call->value_gradient = reals<T>(fast.sizes[1] / fast.group, fast.keys, fast.width);
      call->key_gradient.has_key_heads = call->value_gradient.has_key_heads = true;
    }
  }

  /// Between the two calls' results of that number.
  [[nodiscard]] double error(int result) const {
    const Index rows = result < 3 ? fast.queries : fast.keys;
    const Index columns =
        std::array{fast.width, Index{2}, fast.depth, fast.depth, fast.width}[result];
    std::vector<T> both[2];
    for (Index head = 0; head < fast.heads(); ++head) {
      for (Index k = 0; k < rows * columns; ++k) {
        both[0].push_back(fast.of(fast.*attention_results[result], head)
                              .template at<T>(k / columns, k % columns));
        both[1].push_back(plain.of(plain.*attention_results[result], head)
                              .template at<T>(k / columns, k % columns));
      }
    }
    return largest_error(both[0], both[1]);
  }

 private:
  template <class E>
  HeadArray array(const std::vector<E>& elements, std::array<Index, 4> strides) {
    auto& own = memory_.emplace_back(std::as_bytes(std::span(elements)).begin(),
                                     std::as_bytes(std::span(elements)).end());
    return {own.data(),
            dtype_of<E>,
            sizeof(E),
            false,
            {strides[0], strides[1], strides[2], strides[3]}};
  }

  /// Row-major, or with the heads side by side in each row, or transposed.
  std::array<Index, 4> layout(Index heads, Index rows, Index columns) {
    const Index sample = heads * rows * columns;
    return dice_.pick<std::array<Index, 4>>({{sample, rows * columns, columns, 1},
                                             {sample, columns, heads * columns, 1},
                                             {sample, columns, heads * columns, 1},
                                             {sample, rows * columns, 1, rows}});
  }

  template <class E>
  HeadArray reals(Index heads, Index rows, Index columns) {
    return array(dice_.reals<E>(fast.sizes[0] * heads * rows * columns + 1),
                 layout(heads, rows, columns));
  }

  template <class E>
  void add_input(HeadArray AttentionCall::* input, Index heads, Index rows, Index columns) {
    const auto stored = dice_.reals<E>(fast.sizes[0] * heads * rows * columns + 1);
    const auto strides = layout(heads, rows, columns);
    fast.*input = array(stored, strides);
    plain.*input = array(std::vector<T>(stored.begin(), stored.end()), strides);
  }

  void add_options() {
    const std::array<Index, 4> mask_strides{fast.keys, 0, dice_.pick<Index>({0, fast.keys}), 1};
    const Index count = (fast.queries + 2) * fast.keys + 1;
    const int hidden_one_in = dice_.pick({1, 2, 9});
    std::vector<std::uint8_t> visible(count);
    std::vector<T> added = dice_.reals<T>(count);
    for (Index k = 0; k < count; ++k) {
      visible[k] = dice_.one_in(hidden_one_in) ? 0 : 1;
      if (visible[k] == 0) added[k] = -INFINITY;
    }
    if (dice_.one_in(3)) {
      fast.mask = dice_.one_in(2) ? array(added, mask_strides) : array(visible, mask_strides);
      if (fast.mask.type == DType::u8) fast.mask.type = DType::boolean;
    }
    if (dice_.one_in(4)) {
      std::vector<Index> keys(fast.heads() * fast.queries + 1);
      for (Index& key : keys) key = dice_.between(0, UINT32_MAX);
      fast.dropout_keys = array(keys, {fast.sizes[1] * fast.queries, fast.queries, 1, 0});
      fast.probability = array(std::vector{dice_.pick<T>({0, 0.25, 0.5, 1})}, {});
    }
    if (fast.causal && dice_.one_in(2))
      fast.past = array(std::vector{dice_.between(0, fast.keys), dice_.between(0, 9)}, {1});
  }

  Dice& dice_;
  std::deque<Bytes> memory_;
};

}  // namespace test
