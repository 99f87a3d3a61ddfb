#include <deque>
#include <etch/kernels/attention_rows.hpp>
#include <etch/kernels/host/attention.hpp>
#include <span>

#include "support/dice.hpp"

using namespace etch;
using namespace etch::detail;
using namespace test;

namespace {

constexpr HeadArray AttentionCall::* results[] = {
    &AttentionCall::output, &AttentionCall::statistics, &AttentionCall::query_gradient,
    &AttentionCall::key_gradient, &AttentionCall::value_gradient};

/// A random call on [samples, heads, rows, columns], twice: for the fast kernels, with its keys and
/// values as `Stored`, and for the plain ones.
template <class T, class Stored>
class Case {
 public:
  AttentionCall fast;
  AttentionCall plain;

  explicit Case(Dice& dice) : dice_(dice) {
    const Index key_heads = dice.between(1, 2);
    fast = {.head_axis = 1,
            .sizes = {dice.between(1, 2)},
            .group = dice.between(1, 3),
            .queries = dice.between(0, dice.pick({3, 20, 140})),
            .keys = dice.between(0, dice.pick({20, 200, 300})),
            .depth = dice.pick<Index>({3, 8, 32}),
            .width = dice.pick<Index>({1, 8, 21, 104}),
            .scale = dice.real(0.1, 2),
            .causal = dice.one_in(2)};
    const Index heads = fast.sizes[1] = key_heads * fast.group;
    fast.query = reals<T>(heads, fast.queries, fast.depth);
    fast.output_gradient = reals<T>(heads, fast.queries, fast.width);
    add_options();
    plain = fast;
    std::tie(fast.key, plain.key) = twins(key_heads, fast.depth);
    std::tie(fast.value, plain.value) = twins(key_heads, fast.width);
    for (AttentionCall* call : {&fast, &plain}) {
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
        both[0].push_back(
            fast.of(fast.*results[result], head).template at<T>(k / columns, k % columns));
        both[1].push_back(
            plain.of(plain.*results[result], head).template at<T>(k / columns, k % columns));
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

  std::pair<HeadArray, HeadArray> twins(Index heads, Index columns) {
    const auto stored = dice_.reals<Stored>(fast.sizes[0] * heads * fast.keys * columns + 1);
    const auto strides = layout(heads, fast.keys, columns);
    std::pair both{array(stored, strides),
                   array(std::vector<T>(stored.begin(), stored.end()), strides)};
    both.first.has_key_heads = both.second.has_key_heads = true;
    return both;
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
  std::deque<std::vector<std::byte>> memory_;
};

template <class T, class Stored>
void check_attention(Dice& dice) {
  Case<T, Stored> call(dice);
  const auto threads = static_cast<int>(dice.between(1, 5));
  const double epsilon = std::numeric_limits<T>::epsilon();
  host::Attention<T>::run(call.fast,
                          Scratch(host::Attention<T>::scratch_bytes(call.fast, threads), threads));
  attend_row_by_row<T>(call.plain);
  CHECK(call.error(0) <= 100 * epsilon);
  CHECK(call.error(1) <= 100 * epsilon);
  call.add_gradients();
  host::AttentionGradient<T>::run(
      call.fast, Scratch(host::AttentionGradient<T>::scratch_bytes(call.fast, threads), threads));
  attend_row_by_row<T>(call.plain);
  for (int result = 2; result < 5; ++result) CHECK(call.error(result) <= 3000 * epsilon);
}

}  // namespace

TEST_CASE("attention and its gradient match their plain versions") {
  for_each_seed(40, [](Dice& dice) {
    check_attention<float, float>(dice);
    if (dice.one_in(2)) check_attention<double, double>(dice);
    if (dice.one_in(2)) check_attention<float, bfloat16>(dice);
    if (dice.one_in(2)) check_attention<float, float16>(dice);
  });
}
