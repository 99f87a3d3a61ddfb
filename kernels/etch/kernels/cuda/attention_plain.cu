// An engine for attention_tiles.cuh in full precision. The threads form a square of 16 by 16, and
// each has 4 by 4 scores. It takes heads of any size, 32 features at a time.
#include <etch/kernels/cuda/attention_tiles.cuh>

namespace etch::detail::cuda {
namespace {

template <class T, int Columns>
class PlainEngine {
 public:
  using Real = T;
  static constexpr int threads = 256;
  static constexpr int row_lanes = 16;
  static constexpr int tile = 64;
  static constexpr int columns = Columns;
  static constexpr int run = std::min(4, Columns / row_lanes);
  using Scores = Share<T, 4, tile / row_lanes>;
  using Sums = Share<T, 4, Columns / row_lanes>;

  static constexpr Index shared_bytes(bool /*differentiates*/) { return sizeof(Shared); }

  ETCH_DEVICE static int row(int r) { return static_cast<int>(threadIdx.x) / row_lanes * 4 + r; }
  ETCH_DEVICE static int score_column(int c) { return c * row_lanes + lane(); }
  ETCH_DEVICE static int sum_column(int c) {
    return (c / run * row_lanes + lane()) * run + c % run;
  }
  ETCH_DEVICE static T exp(T x) { return math::exp(x); }

  ETCH_DEVICE PlainEngine(const ReaderPair<T>& own, int first)
      : own_(own), others_(own), first_(first) {}

  template <class F>
  ETCH_DEVICE void each_tile(const ReaderPair<T>& others, int first, const F& f) {
    others_ = others;
#pragma unroll 1
    for (other_ = first; other_ < others.at[0].rows; other_ += tile) {
      f(other_);
      __syncthreads();
    }
  }

  template <int K>
  [[nodiscard]] ETCH_DEVICE Scores dots() const {
    Scores s;
#pragma unroll 1
    for (int feature = 0; feature < own_.at[K].columns; feature += features) {
      __syncthreads();
      fetch<features>(shared().factors[0], own_.at[K], first_, feature);
      fetch<features>(shared().factors[1], others_.at[K], other_, feature);
      __syncthreads();
#pragma unroll 2
      for (int k = 0; k < features; k += 4) {
        Chunk<T, 4> left[s.rows];
        Chunk<T, 4> right[s.columns];
#pragma unroll
        for (int n = 0; n < 4; ++n) {
          left[n] = load_whole<T, 4>(&shared().factors[0][row(n)][k]);
          right[n] = load_whole<T, 4>(&shared().factors[1][score_column(n)][k]);
        }
#pragma unroll
        for (int j = 0; j < 4; ++j)
          s.each([&](T& x, int r, int c) { x += left[r].at[j] * right[c].at[j]; });
      }
    }
    return s;
  }

  template <int K>
  ETCH_DEVICE void add_product(Sums& sums, Scores& weights) const {
    __syncthreads();
    fetch<Columns>(shared().summed, others_.at[K], other_, static_cast<int>(blockIdx.y) * Columns);
    weights.each([](T x, int r, int c) { shared().weights[row(r)][score_column(c)] = x; });
    __syncthreads();
#pragma unroll 1
    for (int k = 0; k < tile; k += 4) {
      Chunk<T, 4> left[sums.rows];
#pragma unroll
      for (int r = 0; r < sums.rows; ++r) left[r] = load_whole<T, 4>(&shared().weights[row(r)][k]);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        Chunk<T, run> right[sums.columns / run];
#pragma unroll
        for (int n = 0; n < sums.columns / run; ++n)
          right[n] = load_whole<T, run>(&shared().summed[k + j][sum_column(n * run)]);
        sums.each([&](T& x, int r, int c) { x += left[r].at[j] * right[c / run].at[c % run]; });
      }
    }
  }

 private:
  static constexpr int features = 32;
  static constexpr int padding = 4;  // which spreads a column over the banks

  struct Shared {
    union {
      T factors[2][tile][features + padding];
      T summed[tile][Columns + padding];
    };
    T weights[owned_rows][tile + padding];
  };

  ETCH_DEVICE static Shared& shared() { return *reinterpret_cast<Shared*>(shared_memory()); }
  ETCH_DEVICE static int lane() { return static_cast<int>(threadIdx.x) % row_lanes; }

  template <int Count>
  ETCH_DEVICE static void fetch(T (*to)[Count + padding], const RowReader<T>& from, int first_row,
                                int first_column) {
    const int column = static_cast<int>(threadIdx.x) % (Count / 4) * 4;
#pragma unroll 2
    for (int r = static_cast<int>(threadIdx.x) / (Count / 4); r < tile; r += threads / (Count / 4))
      store_whole(&to[r][column], from.four(first_row + r, first_column + column));
  }

  ReaderPair<T> own_;
  ReaderPair<T> others_;
  int first_;
  int other_ = 0;
};

}  // namespace

void attend_plainly(const AttentionRun& run, bool differentiates) {
  if (run.call.output.type == DType::f64)
    return launch_tiles<PlainEngine<double, 32>>(run, differentiates);
  const Index columns = std::max(run.call.width, differentiates ? run.call.depth : 0);
  if (columns <= 32) return launch_tiles<PlainEngine<float, 32>>(run, differentiates);
  if (columns <= 64) return launch_tiles<PlainEngine<float, 64>>(run, differentiates);
  launch_tiles<PlainEngine<float, 128>>(run, differentiates);
}

}  // namespace etch::detail::cuda
