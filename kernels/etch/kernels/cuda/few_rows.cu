// The time goes into reading the weights, which happens once. A block has four of their rows, and
// its threads share the depth.
#include <cub/warp/warp_reduce.cuh>
#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/cuda/few_rows.hpp>

namespace etch::detail::cuda {
namespace {

constexpr Index most_rows = 16;
constexpr int threads = 128;
constexpr int outputs = 4;

struct FewRows {
  int rows;
  int columns;
  int depth;
  Index a_stride;
  Index b_stride;
  const float* a;
  const void* b;
  const float* bias;
  float* c;
};

template <class Weight, int Rows, bool Aligned>
__global__ void __launch_bounds__(threads) multiply(const __grid_constant__ FewRows p) {
  __shared__ cub::WarpReduce<float>::TempStorage room[threads / 32];
  __shared__ float warp_sums[threads / 32][Rows * outputs];
  const int first_column = blockIdx.x * outputs;
  const int first_row = blockIdx.y * Rows;
  float sums[Rows][outputs] = {};
#pragma unroll 2
  for (int k = 4 * threadIdx.x; k < p.depth; k += 4 * threads) {
    Chunk<Weight, 4> weights[outputs];
#pragma unroll
    for (int n = 0; n < outputs; ++n) {
      const Index column = min(first_column + n, p.columns - 1);
      weights[n] = load_chunk<Weight, 4>(static_cast<const Weight*>(p.b) + column * p.b_stride + k,
                                         {sizeof(Weight), 4, Aligned});
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const auto x = load_chunk<float, 4>(p.a + min(first_row + r, p.rows - 1) * p.a_stride + k,
                                          {sizeof(float), 4, Aligned});
#pragma unroll
      for (int n = 0; n < 4 * outputs; ++n)
        sums[r][n / 4] += x.at[n % 4] * weights[n / 4].at[n % 4];
    }
  }
  const int warp = threadIdx.x / 32;
#pragma unroll
  for (int n = 0; n < Rows * outputs; ++n) {
    const float sum = cub::WarpReduce<float>(room[warp]).Sum(sums[n / outputs][n % outputs]);
    if (threadIdx.x % 32 == 0) warp_sums[warp][n] = sum;
  }
  __syncthreads();
  const int row = first_row + threadIdx.x / outputs;
  const int column = first_column + threadIdx.x % outputs;
  if (threadIdx.x >= Rows * outputs || row >= p.rows || column >= p.columns) return;
  float sum = 0;
  for (const auto& own : warp_sums) sum += own[threadIdx.x];
  p.c[Index{row} * p.columns + column] = p.bias != nullptr ? sum + p.bias[column] : sum;
}

}  // namespace

bool has_few_rows(const MatmulShape& shape) {
  constexpr Index most = Index{1} << 30;
  return shape.rows <= most_rows && shape.columns < most && shape.depth < most &&
         shape.a.column == 1 && shape.b.row == 1 && shape.depth % 4 == 0;
}

void multiply_few_rows(const Context& context, const MatmulShape& shape, const float* a, DType type,
                       const void* b, const float* bias, float* c) {
  const FewRows p{static_cast<int>(shape.rows),
                  static_cast<int>(shape.columns),
                  static_cast<int>(shape.depth),
                  shape.a.row,
                  shape.b.column,
                  a,
                  b,
                  bias,
                  c};
  const bool aligned = is_aligned(a, 16) && is_aligned(b, 8) && (p.a_stride | p.b_stride) % 4 == 0;
  const int rows = shape.rows == 1 && aligned ? 1 : 4;
  const LaunchSize size{ceil_div(shape.columns, outputs), threads, 0, ceil_div(shape.rows, rows)};
  TypeSet<DType::bf16, DType::f16>::visit(type, [&]<class Weight>(Weight) {
    launch(rows == 1 ? multiply<Weight, 1, true>
           : aligned ? multiply<Weight, 4, true>
                     : multiply<Weight, 4, false>,
           size, context.stream, p);
  });
}

}  // namespace etch::detail::cuda
