#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/quantized.hpp>
#include <etch/kernels/host/quantized_tiles.hpp>
#include <etch/kernels/math.hpp>

namespace etch::detail::host {
namespace {

/// The rounded inputs of a block of rows take about this much, and stay in the second-level cache.
constexpr Index block_bytes = Index{256} << 10;
constexpr Index most_block_rows = 192;
constexpr Index column_block = 128;  // of the result, which an epilogue then finds in cache

/// `rounded_group` for each group of a row.
struct Rounding {
  const float* elements;
  Index count;
  int offset;
  InputGroup* groups;

  template <int Bytes>
  ETCH_INLINE static void run(const Rounding& row) {
    constexpr int bytes = Bytes > 32 ? 32 : Bytes;
    const Index whole = row.count / group_size;
    for (Index g = 0; g < whole; ++g)
      round_group<math::Lanes<bytes / 4, bytes>>(row.groups[g], row.elements + g * group_size,
                                                 row.offset);
    if (const Index rest = row.count % group_size; rest > 0)
      row.groups[whole] = rounded_group(row.elements + whole * group_size, rest, row.offset);
  }

  /// `combine` of all the lanes.
  template <class L, class F>
  ETCH_INLINE static std::int32_t across(const math::Pack<std::int32_t, L>& pack,
                                         const F& combine) {
    std::int32_t lanes[L::count];
    math::store(lanes, pack);
    if constexpr (L::count > 4) {
      using Half = math::Lanes<4, 16>;
      return across(combine(math::load<Half>(lanes), math::load<Half>(lanes + 4)), combine);
    } else {
      return combine(combine(lanes[0], lanes[1]), combine(lanes[2], lanes[3]));
    }
  }

  template <class L>
  ETCH_INLINE static void round_group(InputGroup& group, const float* elements, int offset) {
    using Integers = math::Pack<std::int32_t, L>;
    const auto larger = [](const auto& a, const auto& b)
                            ETCH_LAMBDA { return math::select(a < b, b, a); };
    Integers largest = 0;
    ETCH_UNROLL
    for (Index k = 0; k < group_size; k += L::count)
      largest.raw =
          larger(largest, math::bits_as<std::int32_t>(math::load<L>(elements + k)) & INT32_MAX).raw;
    const float factor = set_scale(group, across(largest, larger));
    Integers sum = 0;
    ETCH_UNROLL
    for (Index k = 0; k < group_size; k += L::count) {
      const auto bits =
          math::bits_as<std::uint32_t>(math::load<L>(elements + k) * factor + rounding_shift);
      const Integers whole = math::bits_as<std::int32_t>(bits << 24) >> 24;
      math::store(group.integers + k, math::convert<std::int8_t>(whole));
      sum.raw += whole.raw;
    }
    group.correction =
        -offset * across(sum, [](const auto& a, const auto& b) ETCH_LAMBDA { return a + b; });
  }
};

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
  const auto round = clones<Rounding, Rounding>.active();
  parallel_for(threads_for_elements(workspace.threads, use.rows * weights.columns), use.rows,
               [&](Index begin, Index end, int) {
                 for (Index row = begin; row < end; ++row)
                   round({input + row * weights.columns, weights.columns, weights.offset(),
                          rounded + row * groups});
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
