// The inner loop of a product with a quantised matrix, for any of the ways in integer_dots.hpp.
#pragma once

#include <etch/kernels/host/integer_dots.hpp>
#include <etch/kernels/host/linear_tiles.hpp>
#include <etch/kernels/quantized.hpp>

namespace etch::detail::host {

/// Some rows of the input, and the matrix's rows from `first` up to `end`. No way takes more of
/// those at once than `column_multiple`, of which `first` is a multiple.
struct QuantizedBlock {
  static constexpr Index column_multiple = 2 * panel_rows;

  QuantizedMatrix matrix;
  Index first;
  Index end;
  const InputGroup* inputs;
  Index rows;
  float* output;  // at the first of those rows, and column 0
};

template <class Dots, int Bits>
class QuantizedTiles {
 public:
  ETCH_INLINE static void run(const QuantizedBlock& given) {
    const QuantizedBlock b = given;
    const Index bytes = ceil_div(columns, panel_rows) * b.matrix.panel_bytes();
    const Index passes = ceil_div(b.rows, Dots::rows);
    const Index step = ceil_div(bytes, std::max<Index>(passes * b.matrix.groups(), 1));
    for (Index column = b.first; column < b.end; column += columns) {
      auto ahead =
          reinterpret_cast<std::uintptr_t>(b.matrix.data) +
          static_cast<std::uintptr_t>(column / panel_rows * b.matrix.panel_bytes() +
                                      (passes == 1 && columns <= panel_rows ? 4096 : bytes));
      for (Index row = 0; row < b.rows; row += Dots::rows)
        tile_of<Dots::rows>(b, row, column, ahead, step);
    }
  }

 private:
  static constexpr int lanes = Dots::bytes / 4;
  static constexpr int vectors = Dots::vectors;
  static constexpr Index columns = Index{lanes} * vectors;
  using L = math::Lanes<lanes, Dots::bytes>;
  using V = Words<Dots::bytes>;
  using Floats = Vector<float, lanes>;

  template <int Rows>
  ETCH_INLINE static void tile_of(const QuantizedBlock& b, Index row, Index column,
                                  std::uintptr_t& ahead, Index step) {
    if constexpr (Rows > 1) {
      if (b.rows - row < Rows) return tile_of<Rows - 1>(b, row, column, ahead, step);
    }
    const Index groups = b.matrix.groups();
    const bfloat16* scales[vectors];
    const std::uint8_t* lines[vectors];
    ETCH_UNROLL
    for (Index v = 0; v < vectors; ++v) {  // a panel past the last one repeats it
      const Index own =
          column + v * lanes -
          (columns > panel_rows && column + v * lanes >= b.matrix.rows ? panel_rows : 0);
      scales[v] = static_cast<const bfloat16*>(b.matrix.data) + b.matrix.scale_at(own, 0);
      lines[v] = static_cast<const std::uint8_t*>(b.matrix.data) + b.matrix.byte_at(own, 0);
    }
    Floats totals[Rows][vectors] = {};
    const InputGroup* inputs = b.inputs + row * groups;
    for (Index g = 0; g < groups; ++g, ++inputs, ahead += static_cast<std::uintptr_t>(step)) {
      for (Index line = 0; line < step; line += 64)
        prefetch(ahead + static_cast<std::uintptr_t>(line));
      V sums[Rows][vectors];
      add_group(sums, lines, inputs, groups);
      ETCH_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Floats scale = math::load_as<float, L>(scales[v]).raw;
        ETCH_UNROLL
        for (int r = 0; r < Rows; ++r) {
          Dots::finish(sums[r][v], inputs[r * groups].correction);
          Floats own;
          math::broadcast<Dots::bytes>(own, inputs[r * groups].scale);
          totals[r][v] += __builtin_convertvector(sums[r][v], Floats) * (own * scale);
        }
        scales[v] += panel_rows;
        lines[v] += Index{64} * Bits;
      }
    }
    const auto count = static_cast<std::size_t>(std::min(columns, b.end - column));
    ETCH_UNROLL
    for (int r = 0; r < Rows; ++r) {
      float* to = b.output + (row + r) * b.matrix.rows + column;
      float last[columns];
      ETCH_UNROLL
      for (int v = 0; v < vectors; ++v)
        store_vector((count == columns ? to : last) + v * lanes, totals[r][v]);
      if (count < columns) std::memcpy(to, last, count * sizeof(float));
    }
  }

  template <int Rows>
  ETCH_INLINE static void add_group(V (&sums)[Rows][vectors], const std::uint8_t* (&lines)[vectors],
                                    const InputGroup* inputs, Index stride) {
    ETCH_UNROLL
    for (int r = 0; r < Rows; ++r) {
      ETCH_UNROLL
      for (int v = 0; v < vectors; ++v) Dots::start(sums[r][v], inputs[r * stride].correction);
    }
    ETCH_UNROLL
    for (int quarter = 0; quarter < 8; ++quarter) {  // of the group's inputs, four at a time
      V weights[vectors];
      ETCH_UNROLL
      for (int v = 0; v < vectors; ++v) {
        V& line = weights[v];
        load_vector(line,
                    reinterpret_cast<const std::int32_t*>(lines[v] + Index{64} * (quarter % Bits)));
        if constexpr (Bits == 4) line = (quarter < 4 ? line : line >> 4) & 0x0f0f0f0f;
        if constexpr (Rows > 1) math::keep_rounded<Dots::bytes>(line);  // in a register
      }
      ETCH_UNROLL
      for (int r = 0; r < Rows; ++r) {
        std::int32_t four = 0;
        std::memcpy(&four, inputs[r * stride].integers + Index{4} * quarter, sizeof four);
        V own;
        math::broadcast<Dots::bytes>(own, four);
        ETCH_UNROLL
        for (int v = 0; v < vectors; ++v) Dots::add(sums[r][v], weights[v], own);
      }
    }
  }
};

}  // namespace etch::detail::host
