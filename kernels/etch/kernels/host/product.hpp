// The register-tiled product under matmul and all three convolutions.
//
// The left matrix is never packed. Its element (r, k) lies at the sum of two table entries, which
// describes a strided matrix, the patches of an image, and their transpose alike.
//
// The order of a row's sums never depends on the number of rows, so a signal that is convolved in
// blocks gives the same bits however it is cut.
#pragma once

#include <algorithm>
#include <etch/kernels/host/copy.hpp>

namespace etch::detail::host {

/// No instruction set has wider panels, so sizes rounded to this suit them all.
inline constexpr Index widest_panel = 64;

/// The most depth that one pass takes, so that its blocks stay in cache.
inline constexpr Index depth_block = 384;

/// The right matrix, in panels of `width` columns. Rows are readable to the end of their vector.
template <class T>
struct Panels {
  T* data;
  Index depth;
  Index columns;
  Index width;

  [[nodiscard]] Index size() const { return depth * round_up(columns, width); }

  /// The panels for `count` columns from `first`, which is a multiple of the width.
  [[nodiscard]] Panels slice(Index first, Index count) const {
    return {data + first * depth, depth, count, width};
  }

  /// Fills `rows` rows from `first_row` with a strided matrix.
  void pack(Index first_row, Index rows, const T* from, Strides strides) const {
    for (Index c = 0; c < columns; c += width) {
      T* panel = data + c * depth + first_row * width;
      const Index used = std::min(width, columns - c);
      if (used < width) std::fill_n(panel, rows * width, T{});
      copy_matrix(panel, {width, 1}, from + c * strides.column, strides, rows, used, sizeof(T));
    }
  }
};

/// c[c_rows[r] + j] = sum over k of a[a_rows[r] + a_depth[k]] * b(k, j), or += if `accumulate`.
template <class T>
struct Product {
  Index rows;
  const T* a;
  const Index* a_rows;
  const Index* a_depth;
  Panels<T> b;
  T* c;
  const Index* c_rows;
  bool accumulate;
  /// Set it where `b` is likely to come from memory, to the panel that the next product begins
  /// with. Each pass then fetches the weights of the one after it while it multiplies.
  const T* next_panel = nullptr;
};

/// The product for the instruction set in use.
template <class T>
struct Multiplier {
  Index lanes;
  Index panel;
  void (*multiply)(const Product<T>& product);
  const char* target;  // Highway's name for the instruction set

  [[nodiscard]] Panels<T> panels(T* data, Index depth, Index columns) const {
    return {data, depth, columns, std::clamp(round_up(columns, lanes), lanes, panel)};
  }
};

template <class T>
Multiplier<T> multiplier();

inline void fill_multiples(Index* table, Index count, Index step) {
  for (Index i = 0; i < count; ++i) table[i] = i * step;
}

/// The size of equal blocks, none above `limit`, that cover `size`; a multiple of `multiple`.
constexpr Index even_block(Index size, Index limit, Index multiple = 1) {
  if (size <= 0) return multiple;
  return round_up(ceil_div(size, ceil_div(size, limit)), multiple);
}

}  // namespace etch::detail::host
