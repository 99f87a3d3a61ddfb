// The ranks first add up their weights and their faults. Each then packs its arrays, times its
// share of the weight, into one bucket, which they add up too.
#include <algorithm>
#include <cub/thread/thread_search.cuh>
#include <etch/kernels/cuda/average.hpp>
#include <etch/kernels/cuda/for_each.cuh>

namespace etch::detail::cuda {

/// What each rank adds to, at the start of the scratch. The bucket follows.
struct Tally {
  static constexpr int count = 3;
  static constexpr Index bytes = 256;

  double weight;
  double failures;
  double bad_weights;
};

/// Each array begins on a boundary of 16 bytes in the bucket.
constexpr int chunk_bytes = 16;

/// Some of the arrays. Each block takes a piece of one.
template <class T>
struct Pieces {
  static constexpr int most = 96;
  static constexpr int width = chunk_bytes / sizeof(T);
  static constexpr int threads = 256;

  const Tally* tally;
  const double* weight;  // null when they are unpacked
  int count;
  unsigned first_blocks[most];
  Index sizes[most];
  T* arrays[most];
  T* places[most];  // in the bucket
};

template <class T>
__global__ void __launch_bounds__(Pieces<T>::threads)
    move_pieces(const __grid_constant__ Pieces<T> p) {
  constexpr int width = Pieces<T>::width;
  __shared__ int k;
  __shared__ T share;
  if (threadIdx.x == 0) {
    k = static_cast<int>(cub::UpperBound(p.first_blocks, p.count, blockIdx.x)) - 1;
    if (p.weight != nullptr)
      share = static_cast<T>(*p.weight > 0 ? *p.weight / p.tally->weight : 0);
  }
  __syncthreads();
  const Index first =
      (Index{blockIdx.x - p.first_blocks[k]} * Pieces<T>::threads + threadIdx.x) * width;
  if (first >= p.sizes[k]) return;
  const auto count = static_cast<int>(min(p.sizes[k] - first, Index{width}));
  T* own = p.arrays[k] + first;
  const Spacing spacing{sizeof(T), count,
                        count == width && reinterpret_cast<std::uintptr_t>(own) % chunk_bytes == 0};
  if (p.weight == nullptr)
    return store_chunk(own, spacing, load_whole<T, width>(p.places[k] + first));
  auto values = load_chunk<T, width>(own, spacing);
#pragma unroll
  for (T& value : values.at) value = share == 0 ? 0 : share * value;  // even if it is NaN
  store_whole(p.places[k] + first, values);
}

/// Packs the arrays if there is a `weight`, and otherwise unpacks them.
template <class T>
void move_all(const Context& context, std::span<const Index> counts, std::byte* const* arrays,
              const double* weight, std::byte* scratch) {
  T* place = reinterpret_cast<T*>(scratch + Tally::bytes + chunk_bytes);
  for (std::size_t k = 0; k < counts.size();) {
    Pieces<T> p{reinterpret_cast<const Tally*>(scratch), weight};
    Index blocks = 0;
    for (; k < counts.size() && p.count < p.most; ++k, ++p.count) {
      p.first_blocks[p.count] = static_cast<unsigned>(blocks);
      p.sizes[p.count] = counts[k];
      p.arrays[p.count] = reinterpret_cast<T*>(arrays[k]);
      p.places[p.count] = place;
      place += round_up(counts[k], p.width);
      blocks += ceil_div(counts[k], p.threads * p.width);
    }
    launch(move_pieces<T>, {blocks, p.threads}, context.stream, p);
  }
}

Index average_scratch_bytes(DType type, std::span<const Index> counts) {
  Index bytes = Tally::bytes + chunk_bytes;
  for (const Index count : counts) bytes += round_up(count * size_of(type), chunk_bytes);
  return bytes;
}

/// The bucket's first chunk counts the ranks, so that one which broke off does not go unnoticed.
template <class T>
void average_as(const Context& context, Communicator& link, int ranks, const Averaged& arrays,
                std::byte* scratch) {
  auto* tally = reinterpret_cast<Tally*>(scratch);
  T* bucket = reinterpret_cast<T*>(scratch + Tally::bytes);
  const double* weight = arrays.weight;
  BadIndex* bad_index = context.bad_index;
  BadIndex* report = context.report;
  for_each_cell(context, {1}, [=] __device__(Index) {
    const bool is_good = *weight >= 0 && isfinite(*weight);
    *tally = {is_good ? *weight : 0, bad_index->raised != 0 ? 1.0 : 0, is_good ? 0 : 1.0};
    store_whole(bucket, Chunk<T, Pieces<T>::width>{1});
  });
  link.sum(DType::f64, tally, Tally::count, context.stream);
  move_all<T>(context, arrays.counts, arrays.from, weight, scratch);
  const Index bytes = average_scratch_bytes(arrays.type, arrays.counts) - Tally::bytes;
  link.sum(arrays.type, bucket, bytes / Index{sizeof(T)}, context.stream);
  move_all<T>(context, arrays.counts, arrays.to, nullptr, scratch);
  for_each_cell(context, {1}, [=] __device__(Index) {
    const bool is_lost = bucket[0] != static_cast<T>(ranks);
    if (bad_index->raised != 0 || (!is_lost && tally->failures + tally->bad_weights == 0)) return;
    const ExchangeFault fault = is_lost               ? ExchangeFault::lost_rank
                                : tally->failures > 0 ? ExchangeFault::other_rank
                                                      : ExchangeFault::bad_weight;
    *report = *bad_index = {0, 0, 0, static_cast<int>(fault), 1};
  });
}

void average(const Context& context, Communicator& link, int ranks, const Averaged& arrays,
             std::byte* scratch) {
  RealTypes::visit(arrays.type,
                   [&]<class T>(T) { average_as<T>(context, link, ranks, arrays, scratch); });
}

void signal_host(const Context& context, int* flag) {
  for_each_cell(context, {1}, [=] __device__(Index) {
    __threadfence_system();
    *static_cast<volatile int*>(flag) = 1;
  });
}

}  // namespace etch::detail::cuda
