// Attention and its gradient, a tile of scores at a time.
//
// With S = scale Q K' + mask, P = softmax(S), O = drop(P) V and mean = rowsum(dO O), the gradients
// are
//   dS = P (drop(dO V') - mean),   dQ = scale dS K,   dK = scale dS' Q,   dV = drop(P)' dO.
// A block owns 64 queries or keys and keeps their sums in registers, while tiles of the other side
// pass by. Nothing is added across blocks, so the bits repeat. The price is that the gradient
// computes P and dS twice, once for each side.
//
// An engine multiplies the tiles. It is made from the block's own rows of two arrays, and has:
// - `Real`, its `threads`, the `tile` of rows that passes at a time, and the `columns` of its sums;
// - `Scores` and `Sums`, a thread's elements as `at[r][c]`, which are in the places `row(r)`,
//   `score_column(c)` and `sum_column(c)`; `run` neighbours of a sum are neighbours there;
// - `row_lanes` neighbouring threads that share each row, and `exp`;
// - `each_tile(pair, first, f)`, which calls `f(first row)` for the tiles of two more arrays, and
//   has a barrier between those calls;
// - `dots<k>()`, the products of its own rows of array `k` with the tile's;
// - `add_product<k>(sums, weights)`, which adds the tile's rows of array `k`, with those weights.
#pragma once

#include <etch/kernels/cuda/attention_call.cuh>
#include <etch/kernels/math.hpp>

namespace etch::detail::cuda {

inline constexpr int owned_rows = 64;

template <class T>
using ReaderPair = Chunk<RowReader<T>, 2>;

/// A thread's elements of a matrix.
template <class T, int Rows, int Columns>
struct Share {
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;

  T at[Rows][Columns] = {};

  template <class F>
  ETCH_DEVICE void each(const F& f) {
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
#pragma unroll
      for (int c = 0; c < Columns; ++c) f(at[r][c], r, c);
    }
  }
};

/// What the three kernels share: the block's rows of one head, and the rules for its scores.
template <class Engine, bool OwnsKeys>
struct Block {
  using T = Engine::Real;
  using Scores = Engine::Scores;

  const DeviceAttention& call;
  unsigned head = blockIdx.x;  // the first query head that it serves
  int first;                   // of its rows
  int queries = static_cast<int>(call.queries);
  int keys = static_cast<int>(call.keys);

  /// Late queries and early keys have the most causal work, so their blocks start first.
  ETCH_DEVICE explicit Block(const DeviceAttention& own) : call(own) {
    const unsigned number = call.blocks_per_head.split(head);
    first =
        static_cast<int>(OwnsKeys ? number : call.blocks_per_head.size - 1 - number) * owned_rows;
    if (OwnsKeys) head *= call.group_size.size;
  }

  [[nodiscard]] ETCH_DEVICE RowReader<T> reader(const HeadArray& array, int rows,
                                                Index columns) const {
    return {call.of(array, head), rows, static_cast<int>(columns)};
  }
  [[nodiscard]] ETCH_DEVICE ReaderPair<T> query_side() const {
    return {reader(call.query, queries, call.depth),
            reader(call.output_gradient, queries, call.width)};
  }

  /// Keys that no query of the block sees count as zeros, since a cache may hold anything there.
  [[nodiscard]] ETCH_DEVICE ReaderPair<T> key_side(const HeadFilter<T>& filter) const {
    const int end = OwnsKeys ? queries : min(first + owned_rows, queries);
    const auto seen = static_cast<int>(filter.seen_by(end - 1));
    return {reader(call.key, seen, call.depth), reader(call.value, seen, call.width)};
  }

  /// Calls `f(x, query, key)` for each score of the tile that begins at `other`.
  template <class F>
  ETCH_DEVICE void each_pair(Scores& scores, int other, const F& f) const {
    scores.each([&](T& x, int r, int c) {
      const int row = first + Engine::row(r);
      const int column = other + Engine::score_column(c);
      f(x, OwnsKeys ? column : row, OwnsKeys ? row : column);
    });
  }

  [[nodiscard]] ETCH_DEVICE Scores scores(Engine& engine, const HeadFilter<T>& filter,
                                          int other) const {
    Scores s = engine.template dots<0>();
    s.each([&](T& x, int, int) { x = math::multiply(x, call.scale_as<T>()); });
    if (filter.mask.data != nullptr) {
      each_pair(s, other, [&](T& x, int query, int key) {
        x = filter.masked(x, min(query, queries - 1), min(key, keys - 1));
      });
    }
    const auto seen_by_first = static_cast<int>(filter.seen_by_first);
    const bool is_inside =
        OwnsKeys ? other + Engine::tile <= queries && first + owned_rows <= seen_by_first + other
                 : other + Engine::tile <= min(seen_by_first + first, keys);
    if (is_inside) return s;
    each_pair(s, other, [&](T& x, int query, int key) {
      if (key >= seen_by_first + query || (OwnsKeys ? query >= queries : key >= keys))
        x = -std::numeric_limits<T>::infinity();
    });
    return s;
  }

  ETCH_DEVICE void drop(Scores& values, const HeadFilter<T>& filter, int other) const {
    if (!filter.drops()) return;
    each_pair(values, other, [&](T& x, int query, int key) {
      const std::uint32_t bits = math::scramble(filter.dropout_key(min(query, queries - 1)),
                                                static_cast<std::uint32_t>(key));
      x *= bits < filter.threshold ? 0 : filter.gain;
    });
  }

  ETCH_DEVICE void store(const HeadArray& array, Index columns, const Engine::Sums& sums) const {
    constexpr int run = Engine::run;
    const HeadMatrix to = call.of(array, head);
    const bool is_whole = to.column == 1 && (to.row | columns) % run == 0 &&
                          reinterpret_cast<std::uintptr_t>(to.data) % 16 == 0;
#pragma unroll
    for (int r = 0; r < sums.rows; ++r) {
      const int row = first + Engine::row(r);
#pragma unroll
      for (int c = 0; c < sums.columns; c += run) {
        const int column = static_cast<int>(blockIdx.y) * Engine::columns + Engine::sum_column(c);
        const int count = min(static_cast<int>(columns) - column, run);
        if (row >= (OwnsKeys ? keys : queries) || count <= 0) continue;
        Chunk<T, run> chunk;
        std::memcpy(&chunk, &sums.at[r][c], sizeof chunk);
        store_chunk(&to.at<T>(row, column), {to.column * Index{sizeof(T)}, count, is_whole}, chunk);
      }
    }
  }

  /// Whether this thread is the one that writes a number for its row `r`.
  [[nodiscard]] ETCH_DEVICE bool speaks_for(int r) const {
    return blockIdx.y == 0 && threadIdx.x % Engine::row_lanes == 0 &&
           first + Engine::row(r) < queries;
  }

  [[nodiscard]] ETCH_DEVICE T* means() const {
    return reinterpret_cast<T*>(call.scratch) + head * call.queries;
  }

  template <class F>
  ETCH_DEVICE static T across_row(T x, const F& combine) {
#pragma unroll
    for (int gap = 1; gap < Engine::row_lanes; gap *= 2)
      x = combine(x, __shfl_xor_sync(~0U, x, gap));
    return x;
  }
  ETCH_DEVICE static T row_sum(T x) {
    return across_row(x, [](T a, T b) { return a + b; });
  }
};

/// `sums` and `total` are sums of exp(score - top), rescaled whenever a row's top rises. That
/// starts finite, so that a row with nothing to see never computes inf - inf.
template <class Engine>
__global__ void __launch_bounds__(Engine::threads)
    attend_by_tiles(const __grid_constant__ DeviceAttention call) {
  using T = Engine::Real;
  constexpr int rows = Engine::Scores::rows;
  const Block<Engine, false> block(call);
  const HeadFilter<T> filter(call, block.head);
  Engine engine({block.query_side().at[0], {}}, block.first);
  typename Engine::Sums sums;
  T top[rows];
  T total[rows] = {};
#pragma unroll
  for (T& each : top) each = std::numeric_limits<T>::lowest();
  engine.each_tile(block.key_side(filter), 0, [&](int other) {
    auto p = block.scores(engine, filter, other);
    T shrink[rows];
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      T higher = top[r];
#pragma unroll
      for (const T score : p.at[r]) higher = fmax(higher, score);  // a NaN spoils the total anyway
      higher = block.across_row(higher, [](T a, T b) { return fmax(a, b); });
      shrink[r] = Engine::exp(top[r] - higher);
      total[r] *= shrink[r];
      top[r] = higher;
    }
    sums.each([&](T& x, int r, int) { x *= shrink[r]; });
    p.each([&](T& x, int r, int) { total[r] += x = Engine::exp(x - top[r]); });
    block.drop(p, filter, other);
    engine.template add_product<1>(sums, p);
  });
  const HeadMatrix statistics = call.of(call.statistics, block.head);
#pragma unroll
  for (int r = 0; r < rows; ++r) {
    const T whole = block.row_sum(total[r]);
    total[r] = whole == 0 ? 0 : 1 / whole;
    if (!block.speaks_for(r)) continue;
    statistics.at<T>(block.first + Engine::row(r), 0) = top[r];
    statistics.at<T>(block.first + Engine::row(r), 1) = total[r];
  }
  sums.each([&](T& x, int r, int) { x *= total[r]; });
  block.store(call.output, call.width, sums);
}

/// It also leaves each query's mean in the scratch.
template <class Engine>
__global__ void __launch_bounds__(Engine::threads)
    differentiate_queries(const __grid_constant__ DeviceAttention call) {
  using T = Engine::Real;
  constexpr int rows = Engine::Scores::rows;
  const Block<Engine, false> block(call);
  const HeadFilter<T> filter(call, block.head);
  const ReaderPair<T> own = block.query_side();
  Engine engine(own, block.first);
  const HeadMatrix statistics = call.of(call.statistics, block.head);
  const RowReader<T> output = block.reader(call.output, block.queries, call.width);
  T top[rows];
  T share[rows];
  T mean[rows] = {};
#pragma unroll
  for (int r = 0; r < rows; ++r) {
    const int query = min(block.first + Engine::row(r), block.queries - 1);
    top[r] = statistics.at<T>(query, 0);
    share[r] = statistics.at<T>(query, 1);
#pragma unroll 1
    for (int column = threadIdx.x % Engine::row_lanes * 4; column < output.columns;
         column += 4 * Engine::row_lanes) {
      const Chunk<T, 4> value = output.four(query, column);
      const Chunk<T, 4> slope = own.at[1].four(query, column);
#pragma unroll
      for (int j = 0; j < 4; ++j) mean[r] += value.at[j] * slope.at[j];
    }
    mean[r] = block.row_sum(mean[r]);
    if (block.speaks_for(r)) block.means()[query] = mean[r];
  }
  typename Engine::Sums sums;
  engine.each_tile(block.key_side(filter), 0, [&](int other) {
    const auto s = block.scores(engine, filter, other);
    auto slopes = engine.template dots<1>();
    block.drop(slopes, filter, other);
    slopes.each([&](T& x, int r, int c) {
      x = Engine::exp(s.at[r][c] - top[r]) * share[r] * (x - mean[r]);
    });
    engine.template add_product<0>(sums, slopes);
  });
  sums.each([&](T& x, int, int) { x *= call.scale_as<T>(); });
  block.store(call.query_gradient, call.depth, sums);
}

/// Its rows are keys, so its matrices are P' and dS'. It adds up the heads that share those keys.
template <class Engine>
__global__ void __launch_bounds__(Engine::threads)
    differentiate_keys(const __grid_constant__ DeviceAttention call) {
  using T = Engine::Real;
  __shared__ T top[Engine::tile], share[Engine::tile], mean[Engine::tile];
  Block<Engine, true> block(call);
  Engine engine(block.key_side(HeadFilter<T>(call, block.head)), block.first);
  typename Engine::Sums of_key;
  typename Engine::Sums of_value;
  for (const unsigned end = block.head + call.group_size.size;; ++block.head) {
    const HeadFilter<T> filter(call, block.head);
    const HeadMatrix statistics = call.of(call.statistics, block.head);
    const int first_query = max(block.first + 1 - static_cast<int>(filter.seen_by_first), 0);
    engine.each_tile(block.query_side(), first_query, [&](int other) {
      if (const int t = threadIdx.x; t < Engine::tile) {
        const int query = min(other + t, block.queries - 1);
        top[t] = statistics.at<T>(query, 0);
        share[t] = statistics.at<T>(query, 1);
        mean[t] = block.means()[query];
      }
      auto p = block.scores(engine, filter, other);
      auto slopes = engine.template dots<1>();
      block.drop(slopes, filter, other);
      __syncthreads();
      p.each([&](T& x, int r, int c) {
        const int t = Engine::score_column(c);
        x = Engine::exp(x - top[t]) * share[t];
        slopes.at[r][c] = x * (slopes.at[r][c] - mean[t]);
      });
      block.drop(p, filter, other);
      engine.template add_product<1>(of_value, p);
      engine.template add_product<0>(of_key, slopes);
    });
    if (block.head + 1 == end) break;
  }
  of_key.each([&](T& x, int, int) { x *= call.scale_as<T>(); });
  block.store(call.key_gradient, call.depth, of_key);
  block.store(call.value_gradient, call.width, of_value);
}

template <class Engine>
void launch_tiles(const AttentionRun& run, bool differentiates) {
  const AttentionCall& call = run.call;
  const auto start = [&](auto kernel, Index heads, Index rows, Index columns) {
    const Index blocks = ceil_div(rows, owned_rows);
    const LaunchSize size{heads * blocks, Engine::threads, Engine::shared_bytes(differentiates),
                          std::max<Index>(ceil_div(columns, Engine::columns), 1)};
    launch(kernel, size, run.stream, DeviceAttention(run, blocks));
  };
  if (!differentiates)
    return start(attend_by_tiles<Engine>, call.heads(), call.queries, call.width);
  start(differentiate_queries<Engine>, call.heads(), call.queries, call.depth);
  start(differentiate_keys<Engine>, call.heads() / call.group, call.keys,
        std::max(call.depth, call.width));
}

}  // namespace etch::detail::cuda
