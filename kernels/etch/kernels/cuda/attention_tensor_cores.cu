// An engine for attention_tiles.cuh on tensor cores. Each of four warps has 16 of the block's rows,
// and the next tile is on its way to shared memory while they multiply. Heads are padded with
// zeros.
#include <etch/kernels/cuda/attention_tiles.cuh>
#include <numbers>

namespace etch::detail::cuda {
namespace {

ETCH_DEVICE int lane() { return static_cast<int>(threadIdx.x % 32); }
ETCH_DEVICE unsigned shared_address(const void* p) {
  return static_cast<unsigned>(__cvta_generic_to_shared(p));
}

/// Loads four squares of 8 by 8. Lane 8s + r names row r of square s. Lane 4r + c receives in x[s]
/// elements 2c and 2c + 1 of row r, or of column r if transposed.
template <bool Transposed>
ETCH_DEVICE void load_squares(unsigned (&x)[4], const void* row) {
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(shared_address(row)));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(shared_address(row)));
  }
}

/// Adds a[16 x 16] b[16 x 8] to two columns of a lane's upper and lower row. The squares of `a` go
/// down first.
template <class Half>
ETCH_DEVICE void multiply(float* upper, float* lower, const unsigned (&a)[4], const unsigned* b) {
#define ETCH_MMA(type)                                                  \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type            \
      ".f32 "                                                           \
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])  \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (std::is_same_v<Half, bfloat16>) {
    ETCH_MMA("bf16");
  } else {
    ETCH_MMA("f16");
  }
#undef ETCH_MMA
}

template <class Half>
ETCH_DEVICE unsigned rounded_pair(const float* x) {
  unsigned pair = 0;
  if constexpr (std::is_same_v<Half, bfloat16>) {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(x[0]), "f"(x[1]));
  } else {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(x[0]), "f"(x[1]));
  }
  return pair;
}

template <class Half, int Size>
class TensorCoreEngine {
 public:
  using Real = float;
  static constexpr int threads = 128;
  static constexpr int row_lanes = 4;
  static constexpr int tile = Size > 64 ? 32 : 64;  // so that the keys' sums fit the registers
  static constexpr int columns = Size;
  static constexpr int run = 2;
  using Scores = Share<float, 2, tile / row_lanes>;
  using Sums = Share<float, 2, Size / row_lanes>;

  static constexpr Index shared_bytes(bool differentiates) {
    return sizeof(Shared) - (differentiates ? 0 : sizeof(Shared::own[1]));
  }

  ETCH_DEVICE static int row(int r) { return first_row() + 8 * r + lane() / 4; }
  ETCH_DEVICE static int score_column(int c) { return c / 2 * 8 + lane() % 4 * 2 + c % 2; }
  ETCH_DEVICE static int sum_column(int c) { return score_column(c); }

  ETCH_DEVICE static float exp(float x) {
    x *= std::numbers::log2e_v<float>;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }

  ETCH_DEVICE TensorCoreEngine(const ReaderPair<float>& own, int first) {
    start_copy<owned_rows>(shared().own[0], own.at[0], first);
    if (own.at[1].matrix.data != nullptr) start_copy<owned_rows>(shared().own[1], own.at[1], first);
  }

  template <class F>
  ETCH_DEVICE void each_tile(const ReaderPair<float>& others, int first, const F& f) {
    const auto start_tile = [&](int other, int turn) {
      if (other >= others.at[0].rows) return;
      start_copy<tile>(shared().others[turn][0], others.at[0], other);
      start_copy<tile>(shared().others[turn][1], others.at[1], other);
    };
    start_tile(first, turn_);
    finish_copies();
#pragma unroll 1
    for (int other = first; other < others.at[0].rows; other += tile, turn_ ^= 1) {
      start_tile(other + tile, turn_ ^ 1);
      f(other);
      finish_copies();
    }
  }

  template <int K>
  [[nodiscard]] ETCH_DEVICE Scores dots() const {
    Scores s;
#pragma unroll
    for (int k = 0; k < Size; k += 16) {
      unsigned a[4];
      load_squares<false>(a, &shared().own[K][first_row() + lane() % 16][k + lane() / 16 * 8]);
      add_slice<true>(s, a, shared().others[turn_][K], k);
    }
    return s;
  }

  /// Rounded in pairs, the weights already lie as the instruction wants its left side.
  template <int K>
  ETCH_DEVICE void add_product(Sums& sums, const Scores& weights) const {
#pragma unroll
    for (int k = 0; k < tile; k += 16) {
      unsigned a[4];
#pragma unroll
      for (int n = 0; n < 4; ++n) a[n] = rounded_pair<Half>(&weights.at[n % 2][k / 4 + n / 2 * 2]);
      add_slice<false>(sums, a, shared().others[turn_][K], k);
    }
  }

 private:
  using Row = Half[Size + 8];  // the padding spreads a square's rows over the banks

  struct Shared {
    Row others[2][2][tile];  // two turns of two arrays
    Row own[2][owned_rows];
  };

  ETCH_DEVICE static Shared& shared() { return *reinterpret_cast<Shared*>(shared_memory()); }
  ETCH_DEVICE static int first_row() { return static_cast<int>(threadIdx.x / 32) * 16; }

  template <int Rows>
  ETCH_DEVICE static void start_copy(Row* to, const RowReader<float>& from, int first) {
    constexpr int per_row = Size / 8;
    const int column = static_cast<int>(threadIdx.x) % per_row * 8;
#pragma unroll
    for (int n = 0; n < Rows * per_row / threads; ++n) {
      const int r = (n * threads + static_cast<int>(threadIdx.x)) / per_row;
      if (first + r < from.rows && column < from.columns) {
        asm volatile(
            "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(&to[r][column])),
            "l"(&from.matrix.at<Half>(first + r) + column));
      } else {
        *reinterpret_cast<uint4*>(&to[r][column]) = {};
      }
    }
  }

  /// After this the block's copies have landed, and every warp has finished with the older tile.
  ETCH_DEVICE static void finish_copies() {
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
  }

  /// Adds `a` times rows `k` to `k + 15` of a tile, or of its transpose.
  template <bool Transposed, class Result>
  ETCH_DEVICE static void add_slice(Result& result, const unsigned (&a)[4], const Row* rows,
                                    int k) {
#pragma unroll
    for (int c = 0; c < Result::columns; c += 4) {
      const int r = lane() % 8;
      const int deep = k + lane() / 8 % 2 * 8;
      const int wide = 4 * c + lane() / 16 * 8;
      unsigned b[4];  // it takes pairs along k, so it is the plain product that loads transposed
      load_squares<!Transposed>(b, Transposed ? &rows[wide + r][deep] : &rows[deep + r][wide]);
      multiply<Half>(&result.at[0][c], &result.at[1][c], a, b);
      multiply<Half>(&result.at[0][c + 2], &result.at[1][c + 2], a, b + 2);
    }
  }

  int turn_ = 0;
};

}  // namespace

bool suits_tensor_cores(const AttentionRun& run, bool differentiates) {
  const AttentionCall& call = run.call;
  const auto suits = [&](const HeadArray& array, Index columns) {
    return array.type == call.query.type && columns <= 128 &&
           has_whole_runs(call, array, columns, 8);
  };
  return run.may_round && is_16_bit(call.query.type) && suits(call.query, call.depth) &&
         suits(call.key, call.depth) && suits(call.value, call.width) &&
         (!differentiates || suits(call.output_gradient, call.width));
}

void attend_on_tensor_cores(const AttentionRun& run, bool differentiates) {
  TypeSet<DType::bf16, DType::f16>::visit(run.call.query.type, [&]<class Half>(Half) {
    if (std::max(run.call.depth, run.call.width) > 64)
      return launch_tiles<TensorCoreEngine<Half, 128>>(run, differentiates);
    launch_tiles<TensorCoreEngine<Half, 64>>(run, differentiates);
  });
}

}  // namespace etch::detail::cuda
