// What attention and its gradient share: the scores of a block of keys and a tile of queries.
//
// Scores lie transposed, with a row for each key. So a softmax runs down the columns, in whole
// vectors. Keys and values are then the left operands of all products, and are read where they lie.
// Only the tile's queries are packed, and weights come out as the panels that the next product
// takes.
#pragma once

#include <etch/kernels/attention.hpp>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/scratch.hpp>
#include <etch/kernels/host/widen.hpp>
#include <etch/kernels/math.hpp>

namespace etch::detail::host {

inline constexpr Index query_tile = widest_panel;
inline constexpr Index key_block = 96;  // the height of every tile of a product divides it

/// Copies part of a head's matrix to a row-major one of `T`.
template <class T>
void read_rows(T* to, const HeadMatrix& from, Index rows, Index columns) {
  if constexpr (std::is_same_v<T, float>) {
    widen_matrix(to, {columns, 1}, from.data, from.type, {from.row, from.column}, rows, columns);
  } else {
    copy_matrix(to, {columns, 1}, from.data, {from.row, from.column}, rows, columns, sizeof(T));
  }
}

/// Offsets that are the multiples of a step.
class Multiples {
 public:
  Multiples(Scratch& scratch, Index count) : table_(scratch.take<Index>(count)), count_(count) {}

  const Index* of(Index step) {
    if (std::exchange(step_, step) != step) fill_multiples(table_, count_, step);
    return table_;
  }

 private:
  Index* table_;
  Index count_;
  Index step_ = std::numeric_limits<Index>::min();
};

/// Some keys or values as the left operand of a product.
template <class T>
class KeyRows {
 public:
  const T* data = nullptr;
  const Index* rows = nullptr;
  const Index* columns = nullptr;

  KeyRows(Scratch& scratch, Index features)
      : features_(features),
        copy_(scratch.take<T>(key_block * features)),
        rows_(scratch, key_block),
        columns_(scratch, features) {}

  /// It copies them only if they are stored in 16 bits.
  void take(const HeadMatrix& all, Index first, Index count) {
    const HeadMatrix part = all.from_row(first);
    const bool copies = part.type != dtype_of<T>;
    if (copies) read_rows(copy_, part, count, features_);
    data = copies ? copy_ : &part.at<T>(0);
    rows = rows_.of(copies ? features_ : part.row);
    columns = columns_.of(copies ? 1 : part.column);
  }

 private:
  Index features_;
  T* copy_;
  Multiples rows_;
  Multiples columns_;
};

/// One panel of scores: `keys` rows of `width` numbers, of which the first `queries` count.
struct ScorePanel {
  Index first_key;
  Index keys;
  Index first_query;
  Index queries;
  Index width;
};

/// Applies a mask of `M`, bytes for bools or else reals, that differs between the queries.
template <class M, class T>
void apply_mask(T* scores, const ScorePanel& panel, const HeadMatrix& mask) {
  constexpr T hidden = -std::numeric_limits<T>::infinity();
  constexpr Index keys_at_once = 16;
  M turned[keys_at_once][widest_panel];
  for (Index first = 0; first < panel.keys; first += keys_at_once) {
    const Index keys = std::min(keys_at_once, panel.keys - first);
    copy_matrix(turned, {widest_panel, 1}, &mask.at<M>(panel.first_query, panel.first_key + first),
                {mask.column, mask.row}, keys, panel.queries, sizeof(M));
    for (Index j = 0; j < keys; ++j) {
      T* const row = scores + (first + j) * panel.width;
      const Index queries = panel.queries;
#pragma omp simd
      for (Index i = 0; i < queries; ++i) {
        const T sum = std::is_same_v<M, T> ? row[i] + static_cast<T>(turned[j][i]) : row[i];
        const bool hides = static_cast<T>(turned[j][i]) == (std::is_same_v<M, T> ? hidden : 0);
        row[i] = hides ? hidden : sum;
      }
    }
  }
}

/// Makes minus infinity of the scores that may not be seen, and adds a real mask.
template <class T>
void hide_scores(T* scores, const ScorePanel& panel, const HeadFilter<T>& filter) {
  constexpr T hidden = -std::numeric_limits<T>::infinity();
  const HeadMatrix& mask = filter.mask;
  if (mask.data != nullptr && mask.row != 0) {
    if (mask.type == DType::boolean) apply_mask<std::uint8_t>(scores, panel, mask);
    if (mask.type != DType::boolean) apply_mask<T>(scores, panel, mask);
  }
  for (Index j = 0; mask.data != nullptr && mask.row == 0 && j < panel.keys; ++j) {  // of padding
    T* const row = scores + j * panel.width;
    const T added = filter.masked(0, 0, panel.first_key + j);
    if (added == hidden) std::fill_n(row, panel.queries, hidden);
    for (Index i = 0; added != hidden && added != 0 && i < panel.queries; ++i) row[i] += added;
  }
  const Index seen = filter.seen_by_first + panel.first_query - panel.first_key;
  for (Index j = std::max<Index>(seen, 0); j < panel.keys; ++j)
    std::fill_n(scores + j * panel.width, std::min(j - seen + 1, panel.queries), hidden);
}

/// e^x for an `x` of at most 0. What would be subnormal is 0, so that no product is slowed by it.
template <class T, class L>
ETCH_INLINE math::Pack<T, L> exp_of_negative(const math::Pack<T, L>& x) {
  using namespace math;
  const Pack<T, L> bounded = at_least(x, -Constants<T>::bias * std::numbers::ln2_v<T>);
  const Rounded<T, L> n(bounded, std::numbers::log2e_v<T>);
  const Pack<T, L> power = power_of_two<T>(n.integer);
  return fma(reduced_expm1(bounded, n.real), power, power);
}

/// What dropout multiplies the weights of some queries by, for one key.
template <class T, class L>
ETCH_INLINE math::Pack<T, L> kept_share(const HeadFilter<T>& filter,
                                        const std::uint32_t* dropout_keys, Index key) {
  using Words = math::Pack<std::uint32_t, L>;
  const Words mixed_key = math::mix_bits(static_cast<std::uint32_t>(key));
  const auto bits = math::mix_bits<Words>(math::load<L>(dropout_keys) + mixed_key);
  return math::select(bits < filter.threshold, math::Pack<T, L>(0), math::Pack<T, L>(filter.gain));
}

/// A tile of queries, scaled and packed.
template <class T>
struct QueryTile {
  Index first = 0;
  Index count = 0;
  T* rows;  // row-major
  Panels<T> panels;
  std::uint32_t* dropout_keys;

  QueryTile(Scratch& scratch, Index depth)
      : rows(scratch.take<T>(query_tile * depth)),
        panels{scratch.take<T>(query_tile * depth), depth, 0, 0},
        dropout_keys(scratch.take<std::uint32_t>(query_tile)) {}

  void take(const AttentionCall& call, Index head, const HeadFilter<T>& filter, Index tile,
            const Multiplier<T>& kernel) {
    first = tile * query_tile;
    count = std::min(query_tile, call.queries - first);
    read_rows(rows, call.of(call.query, head).from_row(first), count, call.depth);
    const auto scale = static_cast<T>(call.scale);
#pragma omp simd
    for (Index i = 0; i < count * call.depth; ++i) rows[i] *= scale;
    panels = kernel.panels(panels.data, call.depth, count);
    panels.pack(0, call.depth, rows, {1, call.depth});
    for (Index i = 0; filter.drops() && i < query_tile; ++i)
      dropout_keys[i] = i < count ? filter.dropout_key(first + i) : 0;
  }
};

/// The threads worth waking for a call.
inline int threads_for(const AttentionCall& call, int threads) {
  return threads_for_products(threads,
                              static_cast<double>(call.heads() * std::max<Index>(call.queries, 8)) *
                                  static_cast<double>(call.keys * (call.depth + call.width)));
}

}  // namespace etch::detail::host
