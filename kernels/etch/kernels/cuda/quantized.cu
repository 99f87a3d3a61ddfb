#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/quantized.hpp>
#include <etch/kernels/math.hpp>

namespace etch::detail::cuda {

/// The bits are a constant here, so that finding a weight takes no division. A warp takes 16
/// columns of 8 rows, since a sector of the matrix has 4 weights of each of 8 neighbouring rows.
template <DType Type>
void dequantize_as(const Context& context, const QuantizedUse& use, const void* matrix,
                   const Index* indices, float* output) {
  const Index rows = use.matrix.rows;
  const Index columns = use.matrix.columns;
  const bool is_whole = columns % 4 == 0 && is_aligned(output, 16);
  const Index picks = use.rows;
  const Index sizes[] = {ceil_div(picks, 8), ceil_div(columns, 16), 32};
  for_each_cell(context, sizes, [=] __device__(Index i, Index j, Index lane) {
    const Index pick = 8 * i + (lane >> 2);
    const Index chunk = 4 * j + (lane & 3);
    if (pick >= picks || 4 * chunk >= columns) return;
    const QuantizedMatrix table{{Type, rows, columns}, matrix};
    const Index row = indices != nullptr ? indices[pick] : pick;
    Chunk<float, 4> four{};
    if (row < rows) {  // it may have none
      const auto word = *reinterpret_cast<const unsigned*>(static_cast<const std::byte*>(matrix) +
                                                           table.byte_at(row, 4 * chunk));
      const float scale = table.scale(row, 4 * chunk / group_size);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int stored = word >> (8 * k + table.shift_of(4 * chunk)) & (2 * table.offset() - 1);
        four.at[k] = scale * static_cast<float>(stored - table.offset());
      }
    }
    const auto count = static_cast<int>(min(columns - 4 * chunk, Index{4}));
    store_chunk(output + pick * columns + 4 * chunk, {sizeof(float), count, is_whole}, four);
  });
}

void dequantize(const Context& context, const QuantizedUse& use, const void* matrix,
                const Index* indices, float* output) {
  (use.matrix.bits == 8 ? dequantize_as<DType::q8> : dequantize_as<DType::q4>)(context, use, matrix,
                                                                               indices, output);
}

namespace {

constexpr int threads = 128;
constexpr int group_words = group_size / 4;

/// The members of an `InputGroup` after its integers. The scratch has all groups' integers first.
struct alignas(8) GroupScale {
  float scale;
  int correction;
};

struct Product {
  QuantizedShape matrix;
  Index rows;
  Divisor groups;
  Divisor row_blocks;
  const float* input;
  const std::byte* weights;
  int* integers;
  GroupScale* scales;
  float* output;
};

/// Eight neighbouring threads do what `rounded_group` does.
__global__ void __launch_bounds__(threads) round_input(const __grid_constant__ Product p) {
  const Index group = Index{blockIdx.x} * (threads / group_words) + threadIdx.x / group_words;
  auto row = static_cast<unsigned>(group);
  const Index column = Index{p.groups.split(row)} * group_size + threadIdx.x % group_words * 4;
  const auto count = static_cast<int>(row < p.rows ? min(p.matrix.columns - column, Index{4}) : 0);
  const float* from = p.input + row * p.matrix.columns + column;
  Chunk<float, 4> x{};
  if (count > 0)
    x = load_chunk<float, 4>(
        from,
        {sizeof(float), count, count == 4 && reinterpret_cast<std::uintptr_t>(from) % 16 == 0});
  int largest = 0;
  const auto note = [&](float value) { largest = max(largest, __float_as_int(value) & INT32_MAX); };
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    if (j >= count) x.at[j] = 0;
    note(x.at[j]);
    if (p.matrix.bits == 8 && j % 2 == 1) note(x.at[j - 1] + x.at[j]);
  }
  for (int gap = 1; gap < group_words; gap *= 2)
    largest = max(largest, __shfl_xor_sync(~0U, largest, gap));
  InputGroup rounded;
  const float factor = set_scale(rounded, largest);
  int word = 0;
#pragma unroll
  for (int j = 0; j < 4; ++j)
    word |= (__float_as_int(math::multiply(x.at[j], factor) + rounding_shift) & 0xff) << 8 * j;
  int sum = __dp4a(word, 0x01010101, 0);
  for (int gap = 1; gap < group_words; gap *= 2) sum += __shfl_xor_sync(~0U, sum, gap);
  if (row >= p.rows) return;
  p.integers[group * group_words + threadIdx.x % group_words] = word;
  if (threadIdx.x % group_words == 0) p.scales[group] = {rounded.scale, -p.matrix.offset() * sum};
}

/// Adds the products of four unsigned bytes and four signed ones.
ETCH_DEVICE int add_products(unsigned weights, int inputs, int sum) {
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(inputs));
  return sum;
}

/// A block has one panel and `Rows` rows of the input. A thread takes whole groups of four of the
/// panel's rows, which are 16 bytes of each line.
template <int Bits, int Rows>
__global__ void __launch_bounds__(threads) multiply(const __grid_constant__ Product p) {
  constexpr int lines = group_words * Bits / 8;
  __shared__ float warp_sums[threads / 32][Rows][panel_rows];
  unsigned panel = blockIdx.x;
  const Index first_row = Index{p.row_blocks.split(panel)} * Rows;
  const std::byte* scales = p.weights + panel * p.matrix.panel_bytes();
  const int quarter = threadIdx.x % 4;
  float sums[Rows][4] = {};
  for (unsigned group = threadIdx.x / 4; group < p.groups.size; group += threads / 4) {
    const std::byte* from =
        scales + p.matrix.scale_bytes() + Index{group} * lines * 64 + quarter * 16;
    Chunk<unsigned, 4> weights[group_words];
#pragma unroll
    for (int k = 0; k < lines; ++k) weights[k] = load_whole<unsigned, 4>(from + 64 * k);
    const auto scale = converted<float>(
        load_whole<bfloat16, 4>(scales + (Index{group} * panel_rows + 4 * quarter) * 2));
#pragma unroll
    for (int n = 0; Bits == 4 && n < 4 * lines; ++n) {
      unsigned& both = weights[n / 4].at[n % 4];
      weights[n / 4 + group_words / 2].at[n % 4] = both >> 4 & 0x0f0f0f0fU;
      both &= 0x0f0f0f0fU;
    }
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      const Index at = min(first_row + r, p.rows - 1) * p.groups.size + group;
      const auto inputs = load_whole<int, group_words>(p.integers + at * group_words);
      const GroupScale own = load_whole<GroupScale, 1>(p.scales + at).at[0];
#pragma unroll
      for (int n = 0; n < 4; ++n) {
        int dot = own.correction;
#pragma unroll
        for (int k = 0; k < group_words; ++k)
          dot = add_products(weights[k].at[n], inputs.at[k], dot);
        sums[r][n] += static_cast<float>(dot) * (own.scale * scale.at[n]);
      }
    }
  }
#pragma unroll
  for (int n = 0; n < 4 * Rows; ++n) {
    float sum = sums[n / 4][n % 4];
    for (int gap = 4; gap < 32; gap *= 2) sum += __shfl_xor_sync(~0U, sum, gap);
    if (threadIdx.x % 32 < 4) warp_sums[threadIdx.x / 32][n / 4][4 * quarter + n % 4] = sum;
  }
  __syncthreads();
  const int r = threadIdx.x / panel_rows;
  const Index column = Index{panel} * panel_rows + threadIdx.x % panel_rows;
  if (r >= Rows || first_row + r >= p.rows || column >= p.matrix.rows) return;
  float sum = 0;
  for (const auto& own : warp_sums) sum += own[r][threadIdx.x % panel_rows];
  p.output[(first_row + r) * p.matrix.rows + column] = sum;
}

}  // namespace

void quantized_linear(const Context& context, const QuantizedUse& use, const float* input,
                      const void* matrix, float* output, std::byte* scratch) {
  static_assert(sizeof(InputGroup) == group_size + sizeof(GroupScale));
  constexpr int many = threads / panel_rows;
  const Index groups = use.rows * use.matrix.groups();
  if (groups >= position_limit / 2)
    fail("a quantised product", "its input has 2^35 elements or more");
  const Index row_blocks = ceil_div(use.rows, many);
  const Product p{use.matrix,
                  use.rows,
                  Divisor(use.matrix.groups()),
                  Divisor(row_blocks),
                  input,
                  static_cast<const std::byte*>(matrix),
                  reinterpret_cast<int*>(scratch),
                  reinterpret_cast<GroupScale*>(scratch + groups * group_size),
                  output};
  launch(round_input, {ceil_div(groups * group_words, threads), threads}, context.stream, p);
  const auto kernel = use.matrix.bits == 8 ? (use.rows == 1 ? multiply<8, 1> : multiply<8, many>)
                                           : (use.rows == 1 ? multiply<4, 1> : multiply<4, many>);
  launch(kernel, {use.matrix.panels() * row_blocks, threads}, context.stream, p);
}

}  // namespace etch::detail::cuda
