// The inner loops of linear.cpp.
#pragma once

#include <algorithm>
#include <etch/kernels/host/lookahead.hpp>
#include <etch/kernels/host/vectors.hpp>
#include <etch/kernels/pack_real16.hpp>

namespace etch::detail::host {

/// Takes the address as an integer, since it may lie beyond its array.
ETCH_INLINE void prefetch(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

/// A block of a product. Each input and each weight is a run of `depth` elements.
template <class Stored>
struct LinearBlock {
  const float* inputs;
  Index input_stride;
  Index rows;
  const Stored* weights;
  Index weight_stride;
  Index columns;
  Index depth;
  float* output;
  Index output_stride;
};

/// For few rows: dot products, with vectors along the depth.
template <class Stored>
struct DotTiles {
  static constexpr int columns = 4;

  template <int Bytes>
  ETCH_INLINE static void run(const LinearBlock<Stored>& given) {
    using L = math::Lanes<Bytes / 4, Bytes>;
    constexpr int most = Bytes == 64 ? 6 : 3;
    const LinearBlock<Stored> b = given;
    const Index passes = ceil_div(b.rows, most);
    const Index bytes = columns * b.weight_stride * Index{sizeof(Stored)};
    const Index step = ceil_div(bytes, std::max<Index>(passes * (b.depth / L::count), 1));
    for (Index column = 0; column < b.columns; column += columns) {
      auto ahead = reinterpret_cast<std::uintptr_t>(b.weights + column * b.weight_stride) +
                   static_cast<std::uintptr_t>(std::max<Index>(bytes, 4096));
      for (Index row = 0; row < b.rows; row += most) tile_of<L, most>(b, row, column, ahead, step);
    }
  }

  template <class L, int Rows>
  ETCH_INLINE static void tile_of(const LinearBlock<Stored>& b, Index row, Index column,
                                  std::uintptr_t& ahead, Index step) {
    if constexpr (Rows > 1) {
      if (b.rows - row < Rows) return tile_of<L, Rows - 1>(b, row, column, ahead, step);
    }
    using V = Vector<float, L::count>;
    constexpr auto lines =
        static_cast<std::uintptr_t>(ceil_div(columns * L::count * sizeof(Stored), 64));
    const Stored* weights[columns];
    ETCH_UNROLL
    for (int c = 0; c < columns; ++c)
      weights[c] = b.weights + std::min(column + c, b.columns - 1) * b.weight_stride;
    const float* inputs = b.inputs + row * b.input_stride;
    V sums[Rows][columns] = {};
    Index k = 0;
    for (; k + L::count <= b.depth; k += L::count, ahead += static_cast<std::uintptr_t>(step)) {
      ETCH_UNROLL
      for (std::uintptr_t line = 0; line < lines; ++line) {
        if (Rows == 1 || line == 0 || static_cast<Index>(64 * line) < step)
          prefetch(ahead + 64 * line);
      }
      V x[Rows];
      ETCH_UNROLL
      for (int r = 0; r < Rows; ++r) load_vector(x[r], inputs + r * b.input_stride + k);
      ETCH_UNROLL
      for (int c = 0; c < columns; ++c) {
        V w = math::load_as<float, L>(weights[c] + k).raw;
        math::keep_rounded<L::bytes>(w);  // in a register, and not loaded again for each row
        ETCH_UNROLL
        for (int r = 0; r < Rows; ++r) sums[r][c] += w * x[r];
      }
    }
    ETCH_UNROLL
    for (int r = 0; r < Rows; ++r) {
      Vector<float, columns> totals[columns];
      ETCH_UNROLL
      for (int c = 0; c < columns; ++c) fold(totals[c], sums[r][c]);
      transpose_vectors(totals);
      totals[0] = (totals[0] + totals[1]) + (totals[2] + totals[3]);
      float* to = b.output + (row + r) * b.output_stride + column;
      if (k == b.depth && column + columns <= b.columns) {
        store_vector(to, totals[0]);
      } else {
        finish(b, totals[0], inputs + r * b.input_stride, column, k, to);
      }
    }
  }

  /// Adds up the quarters or halves of a vector.
  template <class V>
  ETCH_INLINE static void fold(Vector<float, columns>& to, const V& from) {
    if constexpr (sizeof(V) == 64) {
      const Vector<float, 8> half =
          __builtin_shufflevector(from, from, 0, 1, 2, 3, 4, 5, 6, 7) +
          __builtin_shufflevector(from, from, 8, 9, 10, 11, 12, 13, 14, 15);
      fold(to, half);
    } else if constexpr (sizeof(V) == 32) {
      to = __builtin_shufflevector(from, from, 0, 1, 2, 3) +
           __builtin_shufflevector(from, from, 4, 5, 6, 7);
    } else {
      to = from;
    }
  }

  /// For the last columns, and the depth from `first` on that fills no vector.
  [[gnu::noinline]] static void finish(const LinearBlock<Stored>& b, Vector<float, columns> totals,
                                       const float* input, Index column, Index first, float* to) {
    for (Index c = 0; c < std::min<Index>(columns, b.columns - column); ++c) {
      to[c] = totals[c];
      for (Index k = first; k < b.depth; ++k)
        to[c] += input[k] * b.weights[(column + c) * b.weight_stride + k];
    }
  }
};

/// The columns of a panel, for registers of this size.
constexpr Index panel_columns(int bytes) { return bytes == 64 ? 32 : bytes / 2; }

/// Weights that a later panel will need: `count` runs, as long as its own.
struct Upcoming {
  std::uintptr_t next;
  Index stride;
  Index count;
};

struct MultiplyAdd {
  template <class V>
  ETCH_INLINE static void add(V& sums, const V& a, const V& b) {
    sums += a * b;
  }
};

/// For many rows: a panel of weights is transposed into the cache, and all rows pass it.
template <class Stored>
struct PanelTiles : LinearBlock<Stored> {
  Index depth_stride;  // of the weights
  float* panel;
  bool accumulates;
  Upcoming upcoming;

  // Only products of pairs use these.
  Index input_step = 1;        // along the depth
  Lookahead* other = nullptr;  // of which each tile fetches a share

  template <int Bytes, class Arithmetic = MultiplyAdd>
  ETCH_INLINE static void run(const PanelTiles& given) {
    using L = math::Lanes<Bytes / 4, Bytes>;
    // Rows may all share one set of the first-level cache, which may hold only eight lines.
    constexpr int most = Bytes == 64 ? 8 : 6;
    PanelTiles b = given;
    b.pack<L>();
    const Index runs = std::max<Index>(ceil_div(b.upcoming.count, ceil_div(b.rows, most)), 1);
    const auto step =
        static_cast<std::uintptr_t>(std::min<Index>(runs * Index{sizeof(Stored)}, 64));
    const Index run_depth = ceil_div(b.depth, runs);
    for (Index row = 0, count = 0; row < b.rows; row += count) {
      // A last tile of two rows would have too few sums to keep the multipliers busy.
      const Index left = b.rows - row;
      count = left > most && left <= most + 2 ? most - 2 : std::min<Index>(left, most);
      b.tile_of<L, Arithmetic, most>(row, count, run_depth, step);
    }
  }

  template <class L>
  ETCH_INLINE void pack() const {
    constexpr Index n = L::count;
    constexpr Index width = panel_columns(L::bytes);
    const Index whole = this->columns == width && depth_stride == 1 ? this->depth / n * n : 0;
    for (Index c = 0; c < width; c += n) {
      for (Index k = 0; k < whole; k += n) {
        Vector<float, n> square[n];
        ETCH_UNROLL
        for (int j = 0; j < n; ++j)
          square[j] =
              math::load_as<float, L>(this->weights + (c + j) * this->weight_stride + k).raw;
        transpose_vectors(square);
        ETCH_UNROLL
        for (int j = 0; j < n; ++j) store_vector(panel + (k + j) * width + c, square[j]);
      }
    }
    for (Index k = whole; k < this->depth; ++k) {
      const Stored* from = this->weights + k * depth_stride;
      const Index packed = this->weight_stride == 1 ? this->columns / n * n : 0;
      for (Index c = 0; c < packed; c += n)
        math::store(panel + k * width + c, math::load_as<float, L>(from + c));
      for (Index c = packed; c < width; ++c)
        panel[k * width + c] =
            c < this->columns ? static_cast<float>(from[c * this->weight_stride]) : 0;
    }
  }

  /// In each `run_depth` of its steps, it fetches a run of the upcoming weights.
  template <class L, class Arithmetic, int Rows>
  ETCH_INLINE void tile_of(Index row, Index count, Index run_depth, std::uintptr_t step) {
    if constexpr (Rows > 2) {
      if (count <= Rows - 2) return tile_of<L, Arithmetic, Rows - 2>(row, count, run_depth, step);
    }
    using V = Vector<float, L::count>;
    const float* inputs[Rows];
    float* const corner = this->output + row * this->output_stride;
    ETCH_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Index own = r < Rows - 1 ? r : count - 1;  // an odd count repeats its last row
      inputs[r] = this->inputs + (row + own) * this->input_stride;
      __builtin_prefetch(corner + own * this->output_stride);
    }
    constexpr bool in_pairs = !std::is_same_v<Arithmetic, MultiplyAdd>;
    if constexpr (in_pairs) other->fetch();
    V sums[Rows][2] = {};
    const float* weights = panel;
    for (Index k = 0, at = 0; k < this->depth;) {
      std::uintptr_t ahead = upcoming.next;
      if (--upcoming.count > 0) upcoming.next += static_cast<std::uintptr_t>(upcoming.stride);
      for (const Index end = std::min(k + run_depth, this->depth); k < end;
           ++k, at += input_step, ahead += step, weights += 2 * L::count) {
        prefetch(ahead);
        V w[2];
        load_vector(w[0], weights);
        load_vector(w[1], weights + L::count);
        ETCH_UNROLL
        for (int r = 0; r < Rows; ++r) {
          V x;
          math::broadcast<L::bytes>(x, inputs[r][in_pairs ? at : k]);
          Arithmetic::add(sums[r][0], x, w[0]);
          Arithmetic::add(sums[r][1], x, w[1]);
        }
      }
    }
    ETCH_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (r < Rows - 1 || count == Rows) store_sums(sums[r], corner + r * this->output_stride);
    }
  }

  template <class V>
  ETCH_INLINE void store_sums(const V (&sums)[2], float* to) const {
    constexpr Index n = sizeof(V) / sizeof(float);
    if (this->columns == 2 * n) {
      ETCH_UNROLL
      for (int v = 0; v < 2; ++v) {
        V total = {};
        if (accumulates) load_vector(total, to + v * n);
        store_vector(to + v * n, total + sums[v]);
      }
      return;
    }
    float all[2 * n];
    store_vector(all, sums[0]);
    store_vector(all + n, sums[1]);
    for (Index c = 0; c < this->columns; ++c) to[c] = accumulates ? to[c] + all[c] : all[c];
  }
};

}  // namespace etch::detail::host
