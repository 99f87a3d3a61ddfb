#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/quantized.hpp>
#include <etch/kernels/host/quantized_tiles.hpp>

namespace etch::detail::host {
namespace {

/// The rounded inputs of a block of rows take about this much, and stay in the second-level cache.
constexpr Index block_bytes = Index{256} << 10;
constexpr Index most_block_rows = 192;
constexpr Index column_block = 128;  // of the result, which an epilogue then finds in cache

using Round = void (*)(const float* row, const QuantizedShape& matrix, InputGroup* groups);

void round_plainly(const float* row, const QuantizedShape& matrix, InputGroup* groups) {
  for (Index first = 0; first < matrix.columns; first += group_size)
    *groups++ = rounded_group(row + first, std::min(group_size, matrix.columns - first), matrix);
}

#if defined(__x86_64__)
/// The same as `rounded_group`.
[[ETCH_AVX2]] void round_group(const float* elements, const QuantizedShape& matrix,
                               InputGroup& group) {
  __m256 x[4];
  Words<32> sizes = {};
  const auto keep_larger = [&](Words<32> more) __attribute__((target("avx2"))) {
    sizes = more > sizes ? more : sizes;
  };
  const auto note = [&](__m256 more) __attribute__((target("avx2"))) {
    keep_larger(reinterpret_cast<Words<32>>(more) & INT32_MAX);
  };
  ETCH_UNROLL
  for (Index k = 0; k < 4; ++k) note(x[k] = _mm256_loadu_ps(elements + 8 * k));
  if (matrix.bits == 8) {
    note(_mm256_hadd_ps(x[0], x[1]));
    note(_mm256_hadd_ps(x[2], x[3]));
  }
  keep_larger(__builtin_shufflevector(sizes, sizes, 4, 5, 6, 7, 0, 1, 2, 3));
  keep_larger(__builtin_shufflevector(sizes, sizes, 2, 3, 0, 1, 6, 7, 4, 5));
  keep_larger(__builtin_shufflevector(sizes, sizes, 1, 0, 3, 2, 5, 4, 7, 6));
  const __m256 factor = _mm256_set1_ps(set_scale(group, sizes[0]));
  __m256i whole[4];
  ETCH_UNROLL
  for (int k = 0; k < 4; ++k) whole[k] = _mm256_cvtps_epi32(x[k] * factor);
  // Packing works within each half of a register, which the permutation undoes.
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(whole[0], whole[1]),
                                           _mm256_packs_epi32(whole[2], whole[3]));
  _mm256_storeu_si256(
      reinterpret_cast<__m256i*>(group.integers),
      _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  const __m256i sums =
      _mm256_sad_epu8(bytes ^ _mm256_set1_epi8(-128), __m256i{});  // of each plus 128
  const __m128i halves = _mm256_castsi256_si128(sums) + _mm256_extracti128_si256(sums, 1);
  group.correction =
      matrix.offset() * static_cast<std::int32_t>(128 * group_size - halves[0] - halves[1]);
}

[[ETCH_AVX2, gnu::flatten]] void round_with_avx2(const float* row, const QuantizedShape& given,
                                                 InputGroup* groups) {
  const QuantizedShape matrix = given;
  const Index whole = matrix.columns / group_size;
  for (Index g = 0; g < whole; ++g) round_group(row + g * group_size, matrix, groups[g]);
  if (const Index rest = matrix.columns % group_size; rest > 0)
    groups[whole] = rounded_group(row + whole * group_size, rest, matrix);
}
#endif

Round best_round() {
#if defined(__x86_64__)
  if (active_isa() >= Isa::avx2) return round_with_avx2;
#endif
  return round_plainly;
}

using Multiply = void (*)(const QuantizedBlock&);

template <int Bits>
void multiply_plainly(const QuantizedBlock& block) {
  QuantizedTiles<PlainDots<16, 2, 4>, Bits>::run(block);
}

#if defined(__x86_64__)
template <int Bits>
[[ETCH_AVX2, gnu::flatten]] void multiply_with_avx2(const QuantizedBlock& block) {
  QuantizedTiles<Avx2Dots<Bits>, Bits>::run(block);
}

template <int Bits>
[[ETCH_VNNI, gnu::flatten]] void multiply_with_vnni(const QuantizedBlock& block) {
  QuantizedTiles<VnniDots, Bits>::run(block);
}
#endif

template <int Bits>
Multiply best_multiply() {
#if defined(__x86_64__)
  if (active_isa() == Isa::avx512 && __builtin_cpu_supports("avx512vnni"))
    return multiply_with_vnni<Bits>;
  if (active_isa() >= Isa::avx2) return multiply_with_avx2<Bits>;
#endif
  return multiply_plainly<Bits>;
}

}  // namespace

void dequantize(const QuantizedUse& use, const void* matrix, const Index* indices, float* output,
                int threads) {
  const QuantizedMatrix table{use.matrix, matrix};
  const int mask = 2 * table.offset() - 1;
  parallel_for(threads_for_elements(threads, use.rows * table.columns), use.rows,
               [&](Index begin, Index end, int) {
                 for (Index pick = begin; pick < end; ++pick) {
                   const Index row = indices != nullptr ? indices[pick] : pick;
                   for (Index first = 0; first < table.columns; first += group_size) {
                     const float scale = table.scale(row, first / group_size);
                     const auto* lines =
                         static_cast<const std::uint8_t*>(matrix) + table.byte_at(row, first);
                     float* to = output + pick * table.columns + first;
                     for (Index k = 0; k < std::min(group_size, table.columns - first); ++k) {
                       const int byte = lines[(k / 4 & (table.bits - 1)) * 64 + k % 4];
                       to[k] = scale * static_cast<float>((byte >> table.shift_of(k) & mask) -
                                                          table.offset());
                     }
                   }
                 }
               });
}

void quantized_linear(const QuantizedUse& use, const float* input, const void* matrix,
                      float* output, const Workspace& workspace, const Epilogue& epilogue) {
  const QuantizedMatrix weights{use.matrix, matrix};
  if (use.rows * weights.rows == 0) return;
  auto* rounded = reinterpret_cast<InputGroup*>(workspace.scratch);
  const Index groups = weights.groups();
  const auto round = best_round();
  parallel_for(threads_for_elements(workspace.threads, use.rows * weights.columns), use.rows,
               [&](Index begin, Index end, int) {
                 for (Index row = begin; row < end; ++row)
                   round(input + row * weights.columns, weights, rounded + row * groups);
               });

  const Multiply multiply = weights.bits == 8 ? best_multiply<8>() : best_multiply<4>();
  const int threads = threads_for_products(
      workspace.threads, static_cast<double>(std::max<Index>(use.rows, 8) * weights.rows) *
                             static_cast<double>(weights.columns));
  const Index row_bytes = std::max<Index>(groups, 1) * Index{sizeof(InputGroup)};
  const Index row_step =
      even_block(use.rows, std::clamp<Index>(block_bytes / row_bytes, 12, most_block_rows), 12);
  constexpr Index multiple = QuantizedBlock::column_multiple;
  const Index units = ceil_div(weights.rows, multiple);
  const Index parts = std::min(round_up(ceil_div(weights.rows, column_block), threads), units);
  parallel_for(threads, ceil_div(use.rows, row_step) * parts, [&](Index begin, Index end, int) {
    for (Index task = begin; task < end; ++task) {
      const Index row = task / parts * row_step;
      const Index rows = std::min(row_step, use.rows - row);
      const Index first = units * (task % parts) / parts * multiple;
      const Index last = std::min(units * (task % parts + 1) / parts * multiple, weights.rows);
      multiply({weights, first, last, rounded + row * groups, rows, output + row * weights.rows});
      epilogue(row, rows, first, last - first);
    }
  });
}

}  // namespace etch::detail::host
