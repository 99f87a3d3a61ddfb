#include <etch/kernels/host/attention_blocks.hpp>
#include <etch/kernels/host/attention_query.hpp>
#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host {
namespace {

constexpr Index lanes = 8;  // wider vectors would gain nothing, since memory sets the pace
constexpr Index keys_at_once = 256;

template <class Stored>
struct OneQuery {
  const float* query;
  HeadMatrix key;
  HeadMatrix value;
  Index keys;
  Index depth;
  Index width;
  float* output;      // it starts as zeros, and is not divided by the total
  float* statistics;  // the largest score, and the total of the weights

  template <int Bytes>
  ETCH_INLINE static void run(const OneQuery& q) {
    constexpr int bytes = Bytes > 32 ? 32 : Bytes;
    using L = math::Lanes<bytes / 4, bytes>;
    using V = math::Pack<float, L>;
    float top = std::numeric_limits<float>::lowest();
    float total = 0;
    for (Index first = 0; first < q.keys; first += keys_at_once) {
      const Index count = std::min(keys_at_once, q.keys - first);
      alignas(64) float weights[keys_at_once];
      for (Index j = 0; j < count; j += L::count) q.score<L>(first + j, weights + j);
      std::fill(weights + count, weights + round_up(count, L::count), -math::infinity<float>);
      const float before = top;
      for (Index j = 0; j < count; ++j) top = weights[j] > top ? weights[j] : top;
      V sum = 0.0F;
      for (Index j = 0; j < count; j += L::count) {
        const V own = exp_of_negative(math::load<L>(weights + j) - top);
        math::store(weights + j, own);
        sum.raw += own.raw;
      }
      const float shrink = exp_of_negative(V(before - top)).raw[0];
      total *= shrink;
      for (int lane = 0; lane < L::count; ++lane) total += sum.raw[lane];
      Index c = 0;
      for (; c + 8 * L::count <= q.width; c += 8 * L::count)
        q.add_values<L, 8>(first, count, weights, shrink, c);
      for (; c + 4 * L::count <= q.width; c += 4 * L::count)
        q.add_values<L, 4>(first, count, weights, shrink, c);
      for (; c < q.width; c += L::count) q.add_values<L, 1>(first, count, weights, shrink, c);
    }
    q.statistics[0] = top;
    q.statistics[1] = total;
  }

  /// A vector of scores. Past the last key, they repeat its own.
  template <class L>
  ETCH_INLINE void score(Index first, float* scores) const {
    using Raw = typename math::Pack<float, L>::Raw;
    Raw sums[L::count] = {};
    const Stored* rows[L::count];
    ETCH_UNROLL
    for (int j = 0; j < L::count; ++j) rows[j] = &key.at<Stored>(std::min(first + j, keys - 1));
    for (Index c = 0; c < depth; c += L::count) {
      const Raw own = math::load<L>(query + c).raw;
      ETCH_UNROLL
      for (int j = 0; j < L::count; ++j) sums[j] += own * math::load_as<float, L>(rows[j] + c).raw;
    }
    transpose_vectors(sums);
    ETCH_UNROLL
    for (int j = 1; j < L::count; ++j) sums[0] += sums[j];
    store_vector(scores, sums[0]);
  }

  template <class L, int Vectors>
  ETCH_INLINE void add_values(Index first, Index count, const float* weights, float shrink,
                              Index column) const {
    typename math::Pack<float, L>::Raw sums[Vectors];
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v)
      sums[v] = (math::load<L>(output + column + v * L::count) * shrink).raw;
    for (Index j = 0; j < count; ++j) {
      const Stored* row = &value.at<Stored>(first + j) + column;
      const math::Pack<float, L> weight = weights[j];
      ETCH_UNROLL
      for (int v = 0; v < Vectors; ++v)
        sums[v] += weight.raw * math::load_as<float, L>(row + v * L::count).raw;
    }
    ETCH_UNROLL
    for (int v = 0; v < Vectors; ++v) store_vector(output + column + v * L::count, sums[v]);
  }
};

}  // namespace

bool has_lone_queries(const AttentionCall& call) {
  const int features = call.head_axis + 2;
  return call.queries < 4 && call.mask.data == nullptr && call.dropout_keys.data == nullptr &&
         call.key.type == call.value.type && FloatStorage::has(call.key.type) &&
         call.key.strides[features] == 1 && call.value.strides[features] == 1 &&
         call.depth % lanes == 0 && call.width % lanes == 0;
}

void attend_query(const AttentionCall& call, Index head, Index query, float* buffer) {
  read_rows(buffer, call.of(call.query, head).from_row(query), 1, call.depth);
  for (Index c = 0; c < call.depth; ++c) buffer[c] *= static_cast<float>(call.scale);
  float* sums = buffer + call.depth;
  std::fill_n(sums, call.width, 0.0F);
  float found[2];
  FloatStorage::visit(call.key.type, [&]<class Stored>(Stored) {
    clones<OneQuery<Stored>, OneQuery<Stored>>.active()(
        {buffer, call.of(call.key, head), call.of(call.value, head),
         HeadFilter<float>(call, head).seen_by(query), call.depth, call.width, sums, found});
  });
  const float factor = found[1] == 0 ? 0 : 1 / found[1];
  const HeadMatrix output = call.of(call.output, head);
  for (Index c = 0; c < call.width; ++c) output.at<float>(query, c) = sums[c] * factor;
  const HeadMatrix statistics = call.of(call.statistics, head);
  statistics.at<float>(query, 0) = found[0];
  statistics.at<float>(query, 1) = factor;
}

}  // namespace etch::detail::host
