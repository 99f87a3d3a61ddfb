// A tile of queries takes the keys block by block. It keeps each query's largest score so far, and
// rescales the sums that it has when a larger one comes.
#include <etch/kernels/host/attention.hpp>
#include <etch/kernels/host/attention_blocks.hpp>
#include <etch/kernels/host/attention_query.hpp>
#include <etch/kernels/host/clones.hpp>

namespace etch::detail::host {
namespace {

/// Turns a panel of scores into weights, which are not yet divided by their total.
template <class T>
struct Weighing {
  ScorePanel panel;
  const HeadFilter<T>& filter;
  const std::uint32_t* dropout_keys;
  T* scores;
  T* tops;
  T* totals;
  T* sums;  // of the values so far: `sum_rows` rows
  Index sum_rows;

  template <int Bytes>
  ETCH_INLINE static void run(const Weighing& w) {
    using L = math::Lanes<Bytes / sizeof(T), Bytes>;
    for (Index lane = 0; lane < w.panel.queries; lane += L::count) w.weigh<L>(lane);
  }

  template <class L>
  ETCH_INLINE void weigh(Index lane) const {
    using V = math::Pack<T, L>;
    const Index step = panel.width;
    T* const first = scores + lane;
    T* const end = first + panel.keys * step;
    const V before = math::load<L>(tops + lane);
    const V top = largest(before, first, end, step);
    V total = T{0};
    for (T* at = first; at != end; at += step) {
      const V weight = exp_of_negative(math::load<L>(at) - top);
      math::store(at, weight);
      total.raw += weight.raw;
    }
    for (Index j = 0; filter.drops() && j < panel.keys; ++j) {
      const V share = kept_share<T, L>(filter, dropout_keys + lane, panel.first_key + j);
      math::store(first + j * step, math::load<L>(first + j * step) * share);
    }
    const V shrink = exp_of_negative(before - top);
    math::store(tops + lane, top);
    math::store(totals + lane, math::fma(math::load<L>(totals + lane), shrink, total));
    if (panel.first_key == 0 || !math::any(before < top)) return;
    for (T *at = sums + lane, *last = at + sum_rows * step; at != last; at += step)
      math::store(at, math::load<L>(at) * shrink);
  }

  /// It may pass over a NaN, which spoils the total anyway.
  template <class V>
  ETCH_INLINE static V largest(const V& start, const T* first, const T* end, Index step) {
    V even = start;
    V odd = start;
    for (; end - first >= 2 * step; first += 2 * step) {
      raise(even, first);
      raise(odd, first + step);
    }
    if (first != end) raise(even, first);
    return math::select(even < odd, odd, even);
  }

  template <class L>
  ETCH_INLINE static void raise(math::Pack<T, L>& top, const T* scores) {
    const auto own = math::load<L>(scores);
#if defined(__x86_64__)
    if constexpr (L::bytes == 64) return math::x86::at_least<T>(top.raw, own.raw);
    if constexpr (L::bytes == 32) return math::x86::at_least_avx2<T>(top.raw, own.raw);
#endif
    top.raw = math::select(top < own, own, top).raw;
  }
};

template <class T>
class Worker {
 public:
  Worker(Scratch& scratch, const AttentionCall& call)
      : call_(call),
        tile_(scratch, call.depth),
        keys_(scratch, call.depth),
        values_(scratch, call.width),
        panel_rows_(scratch, std::max(key_block, call.width)),
        scores_(scratch.take<T>(key_block * widest_panel)),
        sums_(scratch.take<T>((call.width + call.depth) * query_tile)),
        tops_(scratch.take<T>(query_tile)),
        totals_(scratch.take<T>(query_tile)) {}

  void attend_lone(Index head) {
    if constexpr (std::is_same_v<T, float>) {
      for (Index query = 0; query < call_.queries; ++query) attend_query(call_, head, query, sums_);
    }
  }

  void attend(Index head, Index tile) {
    const Multiplier<T> kernel = multiplier<T>();
    const HeadFilter<T> filter(call_, head);
    tile_.take(call_, head, filter, tile, kernel);
    std::fill_n(tops_, query_tile, std::numeric_limits<T>::lowest());
    std::fill_n(totals_, query_tile, T{});
    const Index end = filter.seen_by(tile_.first + tile_.count - 1);
    if (end <= 0) std::fill_n(sums_, call_.width * query_tile, T{});
    for (Index first = 0; first < end; first += key_block) {
      const Index count = std::min(key_block, end - first);
      keys_.take(call_.of(call_.key, head), first, count);
      values_.take(call_.of(call_.value, head), first, count);
      for (Index i = 0; i < tile_.count; i += tile_.panels.width)
        add_block(kernel, filter, first, count, i);
    }
    finish(head);
  }

 private:
  /// For the panel of queries that begins at `i` of the tile.
  void add_block(const Multiplier<T>& kernel, const HeadFilter<T>& filter, Index first, Index count,
                 Index i) {
    const Index width = tile_.panels.width;
    const Index queries = std::min(width, tile_.count - i);
    const Index keys = std::min(count, filter.seen_by(tile_.first + i + queries - 1) - first);
    if (keys <= 0) return;
    const ScorePanel panel{first, keys, tile_.first + i, queries, width};
    const Index columns = round_up(queries, kernel.lanes);
    const Index* rows = panel_rows_.of(width);
    T* const sums = sums_ + i * call_.width;
    kernel.multiply({keys, keys_.data, keys_.rows, keys_.columns, tile_.panels.slice(i, columns),
                     scores_, rows, false});
    hide_scores(scores_, panel, filter);
    clones<Weighing<T>, Weighing<T>>.active()({panel, filter, tile_.dropout_keys + i, scores_,
                                               tops_ + i, totals_ + i, sums, call_.width});
    kernel.multiply({call_.width,
                     values_.data,
                     values_.columns,
                     values_.rows,
                     {scores_, keys, columns, width},
                     sums,
                     rows,
                     first > 0});
  }

  void finish(Index head) {
    const HeadMatrix output = call_.of(call_.output, head).from_row(tile_.first);
    const HeadMatrix statistics = call_.of(call_.statistics, head).from_row(tile_.first);
    for (Index i = 0; i < tile_.count; ++i) {
      totals_[i] = totals_[i] == 0 ? 0 : 1 / totals_[i];
      statistics.at<T>(i, 0) = tops_[i];
      statistics.at<T>(i, 1) = totals_[i];
    }
    const Index width = tile_.panels.width;
    for (Index i = 0; i < tile_.count; i += width) {
      const Index queries = std::min(width, tile_.count - i);
      T* const sums = sums_ + i * call_.width;
      const T* const factors = totals_ + i;
      for (Index c = 0; c < call_.width; ++c) {
#pragma omp simd
        for (Index q = 0; q < queries; ++q) sums[c * width + q] *= factors[q];
      }
      copy_matrix(output.from_row(i).data, {output.row, output.column}, sums, {1, width}, queries,
                  call_.width, sizeof(T));
    }
  }

  const AttentionCall& call_;
  QueryTile<T> tile_;
  KeyRows<T> keys_;
  KeyRows<T> values_;
  Multiples panel_rows_;
  T* scores_;
  T* sums_;  // of the weighted values, transposed, in panels
  T* tops_;
  T* totals_;
};

}  // namespace

template <class T>
Index Attention<T>::scratch_bytes(const AttentionCall& call, int threads) {
  return threads * bytes_of<Worker<T>>(call);
}

template <class T>
void Attention<T>::run(const AttentionCall& call, const Workspace& workspace) {
  const Index tiles = ceil_div(call.queries, query_tile);
  const bool lone = has_lone_queries(call);
  parallel_for(threads_for(call, workspace.threads), call.heads() * tiles,
               [&](Index begin, Index end, int thread) {
                 auto worker = layout_for<Worker<T>>(thread, workspace, call);
                 for (Index task = begin; task < end; ++task) {
                   if (lone) {
                     worker.attend_lone(task);
                   } else {
                     worker.attend(task / tiles,
                                   tiles - 1 - task % tiles);  // the longest first, if it is causal
                   }
                 }
               });
}

template struct Attention<float>;
template struct Attention<double>;

}  // namespace etch::detail::host
