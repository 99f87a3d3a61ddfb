// A tile of queries takes the keys block by block, and computes the weights P again. With
// dP = dO V^T, the scores' gradient is dS = P (dP - sum(O dO)). It gives dQ = dS K for the tile,
// and adds dS^T Q and P^T dO to the sums of the key head.
//
// The tiles of all heads are cut into one run of equal work for each thread. A run that begins
// within a key head keeps its sums for that one apart, and they are added once all runs have ended.
#include <etch/kernels/host/attention.hpp>
#include <etch/kernels/host/attention_blocks.hpp>
#include <etch/kernels/host/clones.hpp>

namespace etch::detail::host {
namespace {

/// Turns a panel of scores into the weights after dropout, and one of dP into dS.
template <class T>
struct Slopes {
  ScorePanel panel;
  const HeadFilter<T>& filter;
  const std::uint32_t* dropout_keys;
  T* weights;
  T* slopes;
  const T* numbers;  // for each query: its two statistics and sum(O dO), a tile apart

  template <int Bytes>
  ETCH_INLINE static void run(const Slopes& s) {
    using L = math::Lanes<Bytes / sizeof(T), Bytes>;
    for (Index lane = 0; lane < s.panel.queries; lane += L::count) {
      if (s.filter.drops()) s.find<L, true>(lane);
      if (!s.filter.drops()) s.find<L, false>(lane);
    }
  }

  template <class L, bool Drops>
  ETCH_INLINE void find(Index lane) const {
    using V = math::Pack<T, L>;
    const V top = math::load<L>(numbers + lane);
    const V factor = math::load<L>(numbers + query_tile + lane);
    const V mean = math::load<L>(numbers + 2 * query_tile + lane);
    const auto [first_key, keys, first_query, queries, step] = panel;
    T* weight_at = weights + lane;
    T* slope_at = slopes + lane;
    for (Index j = 0; j < keys; ++j, weight_at += step, slope_at += step) {
      const V weight = exp_of_negative(math::load<L>(weight_at) - top) * factor;
      if constexpr (Drops) {
        const V share = kept_share<T, L>(filter, dropout_keys + lane, first_key + j);
        math::store(weight_at, weight * share);
        math::store(slope_at, weight * (math::load<L>(slope_at) * share - mean));
      } else {
        math::store(weight_at, weight);
        math::store(slope_at, weight * (math::load<L>(slope_at) - mean));
      }
    }
  }
};

template <class T>
class Run {
 public:
  Run(Scratch& scratch, const AttentionCall& call)
      : call_(call),
        features_(call.depth + call.width),
        tile_(scratch, call.depth),
        keys_(scratch, call.depth),
        values_(scratch, call.width),
        panel_rows_(scratch, std::max(key_block, call.depth)),
        sum_rows_(scratch, key_block),
        query_offsets_(scratch.take<Index>(query_tile)),
        cotangents_(scratch.take<T>(query_tile * call.width)),
        cotangent_columns_{scratch.take<T>(query_tile * call.width), 0, 0, 0},
        cotangent_rows_{scratch.take<T>(query_tile * round_up(call.width, widest_panel)), 0, 0, 0},
        query_rows_{scratch.take<T>(query_tile * round_up(call.depth, widest_panel)), 0, 0, 0},
        numbers_(scratch.take<T>(3 * query_tile)),
        weights_(scratch.take<T>(key_block * query_tile)),
        slopes_(scratch.take<T>(key_block * query_tile)),
        query_sums_(scratch.take<T>(call.depth * query_tile)),
        sums_(scratch.take<T>(call.keys * features_)),
        shared_sums_(scratch.take<T>(call.keys * features_)) {}

  /// The tasks count the tiles of all heads. A key head has `per_key_head` of them.
  void work(Index begin, Index end, Index per_key_head) {
    const Index tiles = per_key_head / call_.group;
    for (Index task = begin; task < end;) {
      const bool starts = task % per_key_head == 0;
      const Index head = task / tiles;
      T* const sums = starts ? sums_ : shared_sums_;
      std::fill_n(sums, call_.keys * features_, T{});
      for (const Index last = std::min(end, round_up(task + 1, per_key_head)); task < last; ++task)
        add_tile(task / tiles, task % tiles, sums);
      if (starts) write_sums(head);
    }
  }

  /// Adds the sums of the key head within which the run began.
  void add_shared(Index head) const {
    const HeadMatrix of_key = call_.of(call_.key_gradient, head);
    const HeadMatrix of_value = call_.of(call_.value_gradient, head);
    for (Index j = 0; j < call_.keys; ++j) {
      const T* row = shared_sums_ + j * features_;
      for (Index c = 0; c < call_.depth; ++c) of_key.at<T>(j, c) += row[c];
      for (Index c = 0; c < call_.width; ++c) of_value.at<T>(j, c) += row[call_.depth + c];
    }
  }

 private:
  void write_sums(Index head) const {
    const auto write = [&](const HeadArray& array, const T* from, Index columns) {
      const HeadMatrix to = call_.of(array, head);
      copy_matrix(to.data, {to.row, to.column}, from, {features_, 1}, call_.keys, columns,
                  sizeof(T));
    };
    write(call_.key_gradient, sums_, call_.depth);
    write(call_.value_gradient, sums_ + call_.depth, call_.width);
  }

  /// Packs the queries and the output's gradient both ways round, and notes each query's numbers.
  void take_tile(Index head, const Multiplier<T>& kernel) {
    const Index count = tile_.count;
    read_rows(cotangents_, call_.of(call_.output_gradient, head).from_row(tile_.first), count,
              call_.width);
    cotangent_columns_ = kernel.panels(cotangent_columns_.data, call_.width, count);
    cotangent_columns_.pack(0, call_.width, cotangents_, {1, call_.width});
    cotangent_rows_ = kernel.panels(cotangent_rows_.data, count, call_.width);
    cotangent_rows_.pack(0, count, cotangents_, {call_.width, 1});
    query_rows_ = kernel.panels(query_rows_.data, count, call_.depth);
    query_rows_.pack(0, count, tile_.rows, {call_.depth, 1});
    const HeadMatrix output = call_.of(call_.output, head).from_row(tile_.first);
    const HeadMatrix statistics = call_.of(call_.statistics, head).from_row(tile_.first);
    const Index width = tile_.panels.width;
    std::fill_n(numbers_, 3 * query_tile, T{});
    for (Index i = 0; i < count; ++i) {
      T mean = 0;
#pragma omp simd reduction(+ : mean)
      for (Index c = 0; c < call_.width; ++c)
        mean += output.at<T>(i, c) * cotangents_[i * call_.width + c];
      numbers_[i] = statistics.at<T>(i, 0);
      numbers_[query_tile + i] = statistics.at<T>(i, 1);
      numbers_[2 * query_tile + i] = mean;
      query_offsets_[i] = i / width * width * key_block + i % width;
    }
  }

  void add_tile(Index head, Index tile, T* sums) {
    if (call_.queries == 0) return;
    const Multiplier<T> kernel = multiplier<T>();
    const HeadFilter<T> filter(call_, head);
    tile_.take(call_, head, filter, tile, kernel);
    take_tile(head, kernel);
    std::fill_n(query_sums_, call_.depth * query_tile, T{});
    const Index width = tile_.panels.width;
    const Index* panel_rows = panel_rows_.of(width);
    const Index* sum_rows = sum_rows_.of(features_);
    for (Index first = 0, end = filter.seen_by(tile_.first + tile_.count - 1); first < end;
         first += key_block) {
      const Index keys = std::min(key_block, end - first);
      keys_.take(call_.of(call_.key, head), first, keys);
      values_.take(call_.of(call_.value, head), first, keys);
      for (Index i = 0; i < tile_.count; i += width)
        add_panel(kernel, filter,
                  {first, keys, tile_.first + i, std::min(width, tile_.count - i), width});
      T* const block = sums + first * features_;
      kernel.multiply(
          {keys, slopes_, panel_rows, query_offsets_, query_rows_, block, sum_rows, true});
      kernel.multiply({keys, weights_, panel_rows, query_offsets_, cotangent_rows_,
                       block + call_.depth, sum_rows, true});
    }
    const auto scale = static_cast<T>(call_.scale);
#pragma omp simd
    for (Index i = 0; i < call_.depth * query_tile; ++i) query_sums_[i] *= scale;
    const HeadMatrix to = call_.of(call_.query_gradient, head).from_row(tile_.first);
    for (Index i = 0; i < tile_.count; i += width) {
      copy_matrix(to.from_row(i).data, {to.row, to.column}, query_sums_ + i * call_.depth,
                  {1, width}, std::min(width, tile_.count - i), call_.depth, sizeof(T));
    }
  }

  void add_panel(const Multiplier<T>& kernel, const HeadFilter<T>& filter,
                 const ScorePanel& panel) {
    const Index i = panel.first_query - tile_.first;
    const Index columns = round_up(panel.queries, kernel.lanes);
    const Index* rows = panel_rows_.of(panel.width);
    T* const weights = weights_ + i * key_block;
    T* const slopes = slopes_ + i * key_block;
    kernel.multiply({panel.keys, keys_.data, keys_.rows, keys_.columns,
                     tile_.panels.slice(i, columns), weights, rows, false});
    kernel.multiply({panel.keys, values_.data, values_.rows, values_.columns,
                     cotangent_columns_.slice(i, columns), slopes, rows, false});
    hide_scores(weights, panel, filter);
    clones<Slopes<T>, Slopes<T>>.active()(
        {panel, filter, tile_.dropout_keys + i, weights, slopes, numbers_ + i});
    kernel.multiply({call_.depth,
                     keys_.data,
                     keys_.columns,
                     keys_.rows,
                     {slopes, panel.keys, columns, panel.width},
                     query_sums_ + i * call_.depth,
                     rows,
                     true});
  }

  const AttentionCall& call_;
  Index features_;
  QueryTile<T> tile_;
  KeyRows<T> keys_;
  KeyRows<T> values_;
  Multiples panel_rows_;
  Multiples sum_rows_;
  Index* query_offsets_;  // of each query's column among the panels of weights
  T* cotangents_;
  Panels<T> cotangent_columns_;
  Panels<T> cotangent_rows_;
  Panels<T> query_rows_;
  T* numbers_;
  T* weights_;
  T* slopes_;
  T* query_sums_;  // transposed, in panels
  T* sums_;        // for each key, its gradient and then its value's
  T* shared_sums_;
};

/// The first task of run `run`. In a causal head, the work so far grows with the square of the
/// tiles.
Index first_task(const AttentionCall& call, Index tiles, Index run, Index runs) {
  const Index whole_heads = call.heads() * run / runs;
  const double share = static_cast<double>(call.heads() * run % runs) / static_cast<double>(runs);
  const bool grows = call.causal && call.past.data == nullptr;
  return whole_heads * tiles +
         static_cast<Index>(static_cast<double>(tiles) * (grows ? std::sqrt(share) : share));
}

}  // namespace

template <class T>
Index AttentionGradient<T>::scratch_bytes(const AttentionCall& call, int threads) {
  return threads * bytes_of<Run<T>>(call);
}

template <class T>
void AttentionGradient<T>::run(const AttentionCall& call, const Workspace& workspace) {
  const int runs = threads_for(call, workspace.threads);
  const Index tiles = std::max<Index>(ceil_div(call.queries, query_tile), 1);
  const auto first = [&](Index run) { return first_task(call, tiles, run, runs); };
  const auto run_of = [&](Index run) {
    return layout_for<Run<T>>(static_cast<int>(run), workspace, call);
  };
  parallel_for(runs, runs, [&](Index begin, Index end, int) {
    for (Index run = begin; run < end; ++run)
      run_of(run).work(first(run), first(run + 1), tiles * call.group);
  });
  for (Index run = 1; run < runs; ++run) {
    if (first(run) < first(run + 1) && first(run) % (tiles * call.group) != 0)
      run_of(run).add_shared(first(run) / tiles);
  }
}

template struct AttentionGradient<float>;
template struct AttentionGradient<double>;

}  // namespace etch::detail::host
