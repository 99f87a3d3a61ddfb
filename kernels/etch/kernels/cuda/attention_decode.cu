// Attention for a few queries, whose time goes into reading the keys and values. A block takes one
// query and a run of keys, and the last block of that query to arrive merges the runs in order.
// Blocks beyond the filled part of a cache end at once.
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <etch/kernels/cuda/arrival.cuh>
#include <etch/kernels/cuda/attention_call.cuh>
#include <etch/kernels/math.hpp>

namespace etch::detail::cuda {
namespace {

constexpr int most_queries = 4;
constexpr int most_depth = 512;
constexpr int threads = 128;
constexpr int run_keys = threads;  // each thread has one score

/// What a block leaves: its top score, its total weight, and then its sum of the values.
constexpr Index part_floats(Index width) { return 2 + width; }

struct Shared {
  alignas(16) float query[most_depth];
  alignas(16) float sums[8][64];
  float weights[run_keys];
  float top;
  cub::BlockReduce<float, threads>::TempStorage block;
  cub::WarpReduce<float, 8>::TempStorage eights[threads / 8];
};

template <class Stored>
ETCH_DEVICE Chunk<float, 4> four_of(const HeadMatrix& matrix, int row, int column) {
  return converted<float>(load_whole<Stored, 4>(&matrix.at<Stored>(row) + column));
}

/// Eight neighbouring threads share each of `count` keys.
template <class Stored>
ETCH_DEVICE void find_products(Shared& shared, const HeadMatrix& keys, int first, int count,
                               int depth) {
  const int lane = threadIdx.x % 8;
#pragma unroll 4
  for (int k = threadIdx.x / 8; k < run_keys; k += threads / 8) {
    float product = 0;
#pragma unroll 2
    for (int column = 4 * lane; k < count && column < depth; column += 32) {
      const Chunk<float, 4> key = four_of<Stored>(keys, first + k, column);
      const auto query = load_whole<float, 4>(shared.query + column);
#pragma unroll
      for (int j = 0; j < 4; ++j) product += query.at[j] * key.at[j];
    }
    product = cub::WarpReduce<float, 8>(shared.eights[threadIdx.x / 8]).Sum(product);
    if (lane == 0) shared.weights[k] = product;
  }
}

/// Sixteen neighbouring threads share each value, and take 64 of its columns at a time.
template <class Stored>
ETCH_DEVICE void add_values(Shared& shared, const HeadMatrix& values, int first, int count,
                            int width, float* to) {
  const int own = threadIdx.x % 16 * 4;
  for (int column = 0; column < width; column += 64) {
    Chunk<float, 4> sums{};
#pragma unroll 4
    for (int k = threadIdx.x / 16; k < count && column + own < width; k += threads / 16) {
      const Chunk<float, 4> value = four_of<Stored>(values, first + k, column + own);
#pragma unroll
      for (int j = 0; j < 4; ++j) sums.at[j] += shared.weights[k] * value.at[j];
    }
    store_whole(&shared.sums[threadIdx.x / 16][own], sums);
    __syncthreads();
    if (const int c = threadIdx.x; c < min(64, width - column)) {
      float sum = 0;
      for (const auto& part : shared.sums) sum += part[c];
      to[column + c] = sum;
    }
    __syncthreads();
  }
}

ETCH_DEVICE void merge_runs(const DeviceAttention& call, unsigned head, int query,
                            const float* parts, int runs) {
  const Index size = part_floats(call.width);
  float top = std::numeric_limits<float>::lowest();
  for (int k = 0; k < runs; ++k) top = fmaxf(top, parts[k * size]);
  const HeadMatrix output = call.of(call.output, head);
  for (int column = threadIdx.x; column < call.width; column += threads) {
    float total = 0;
    float sum = 0;
    for (int k = 0; k < runs; ++k) {
      const float shrink = math::exp(parts[k * size] - top);
      total += shrink * parts[k * size + 1];
      sum += shrink * parts[k * size + 2 + column];
    }
    const float share = total == 0 ? 0 : 1 / total;
    output.at<float>(query, column) = sum * share;
    if (column > 0) continue;
    const HeadMatrix statistics = call.of(call.statistics, head);
    statistics.at<float>(query, 0) = top;
    statistics.at<float>(query, 1) = share;
  }
}

template <class Stored>
__global__ void __launch_bounds__(threads) decode(const __grid_constant__ DeviceAttention call) {
  __shared__ Shared shared;
  unsigned head = blockIdx.y;
  const auto query = static_cast<int>(call.blocks_per_head.split(head));
  const HeadFilter<float> filter(call, head);
  const auto seen = static_cast<int>(filter.seen_by(query));
  const int first = blockIdx.x * run_keys;
  if (first >= seen) return;
  const int count = min(seen - first, run_keys);
  const auto depth = static_cast<int>(call.depth);
  const RowReader<float> queries{call.of(call.query, head), query + 1, depth};
  if (const int column = 4 * threadIdx.x; column < depth)
    store_whole(shared.query + column, queries.four(query, column));
  __syncthreads();
  find_products<Stored>(shared, call.of(call.key, head), first, count, depth);
  __syncthreads();

  const int own = threadIdx.x;
  const float score =
      own < count
          ? filter.masked(math::multiply(shared.weights[own], call.float_scale), query, first + own)
          : -std::numeric_limits<float>::infinity();
  using Reduce = cub::BlockReduce<float, threads>;
  const float top =
      Reduce(shared.block).Reduce(score, [](float a, float b) { return fmaxf(a, b); });
  if (own == 0) shared.top = fmaxf(top, std::numeric_limits<float>::lowest());
  __syncthreads();
  const float weight = shared.weights[own] = math::exp(score - shared.top);
  const float total = Reduce(shared.block).Sum(weight);
  float* parts = reinterpret_cast<float*>(call.scratch) +
                 Index{blockIdx.y} * gridDim.x * part_floats(call.width);
  float* part = parts + blockIdx.x * part_floats(call.width);
  if (own == 0) {
    part[0] = shared.top;
    part[1] = total;
  }
  __syncthreads();
  add_values<Stored>(shared, call.of(call.value, head), first, count, static_cast<int>(call.width),
                     part + 2);
  const int runs = (seen + run_keys - 1) / run_keys;
  if (arrives_last(call.arrivals + blockIdx.y, runs)) merge_runs(call, head, query, parts, runs);
}

}  // namespace

/// It never falls as the queries grow, so that a token finds room after a prompt.
Index decoding_scratch_bytes(const AttentionCall& call) {
  const Index rows =
      std::min(call.heads() * std::min<Index>(call.queries, most_queries), attention_arrivals);
  return rows * ceil_div(call.keys, run_keys) * part_floats(call.width) * Index{sizeof(float)};
}

bool suits_decoding(const AttentionCall& call) {
  return call.queries <= most_queries && call.heads() * call.queries <= attention_arrivals &&
         call.keys > 0 && call.depth <= most_depth && call.dropout_keys.data == nullptr &&
         call.output.type == DType::f32 && call.key.type == call.value.type &&
         has_whole_runs(call, call.key, call.depth, 4) &&
         has_whole_runs(call, call.value, call.width, 4);
}

void attend_to_decode(const AttentionRun& run) {
  const AttentionCall& call = run.call;
  const LaunchSize size{ceil_div(call.keys, run_keys), threads, 0, call.heads() * call.queries};
  FloatStorage::visit(call.key.type, [&]<class Stored>(Stored) {
    launch(decode<Stored>, size, run.stream, DeviceAttention(run, call.queries));
  });
}

}  // namespace etch::detail::cuda
