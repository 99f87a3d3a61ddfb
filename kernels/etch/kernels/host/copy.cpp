#include <algorithm>
#include <cstring>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/host/copy.hpp>
#include <etch/kernels/host/vectors.hpp>
#include <utility>

namespace etch::detail::host {
namespace {

static_assert(std::ranges::all_of(AllTypes::facts,
                                  [](const ElementFacts& type) {
                                    return type.size == 1 || type.size == 2 || type.size == 4 ||
                                           type.size == 8;
                                  }),
              "copy_matrix needs a case for the size of each element type");

template <class T>
struct [[gnu::may_alias]] Cell {
  T bits;
};

template <class T>
void copy_each(Cell<T>* to, Strides out, const Cell<T>* from, Strides in, Index rows,
               Index columns) {
  for (Index r = 0; r < rows; ++r) {
    for (Index c = 0; c < columns; ++c) {
      to[r * out.row + c * out.column].bits = from[r * in.row + c * in.column].bits;
    }
  }
}

/// A copy to contiguous rows that lie `out` apart. `in` is the stride of `from` that is not 0 or 1.
template <class T>
struct ToRows {
  Cell<T>* to;
  Index out;
  const Cell<T>* from;
  Index in;
  Index rows;
  Index columns;
};

/// The columns of `from` are contiguous.
template <class T>
struct Transposition {
  /// In the largest squares that fit. The last ones overlap their neighbours. It goes along the
  /// shorter side first, so that the side which lies in one piece is passed through once.
  template <int Bytes>
  ETCH_INLINE static void run(const ToRows<T>& t) {
    constexpr int n = Bytes / sizeof(T);
    if constexpr (n < 2 || Bytes < 16) {
      copy_each(t.to, {t.out, 1}, t.from, {1, t.in}, t.rows, t.columns);
    } else if constexpr (Bytes > 16 && sizeof(T) == 2) {
      run<16>(t);
    } else if (t.rows < n || t.columns < n) {
      run<Bytes / 2>(t);
    } else {
      const bool tall = t.rows > t.columns;
      const Index outer = tall ? t.rows : t.columns;
      const Index inner = tall ? t.columns : t.rows;
      for (Index i = 0; i < outer; i += n) {
        for (Index j = 0; j < inner; j += n) {
          square<n>(t, std::min(tall ? i : j, t.rows - n), std::min(tall ? j : i, t.columns - n));
        }
      }
    }
  }

  template <int N>
  ETCH_INLINE static void square(const ToRows<T>& t, Index row, Index column) {
    const T* from = &t.from[column * t.in + row].bits;
    T* to = &t.to[row * t.out + column].bits;
    const Index in = t.in;
    const Index out = t.out;
    Vector<T, N> lines[N];
    ETCH_UNROLL
    for (int k = 0; k < N; ++k) load_vector(lines[k], from + k * in);
    transpose_vectors(lines);
    ETCH_UNROLL
    for (int k = 0; k < N; ++k) store_vector(to + k * out, lines[k]);
  }
};

/// Rows that fit the first-level cache, for which memcpy takes too long to start.
struct ShortRows {
  std::uint8_t* to;
  Index out;
  const std::uint8_t* from;
  Index in;
  Index rows;
  Index bytes;  // at least 8

  template <int Bytes>
  ETCH_INLINE static void run(const ShortRows& given) {
    if constexpr (Bytes > 8) {
      if (given.bytes < Bytes) return run<Bytes / 2>(given);
    }
    const auto [to, out, from, in, rows, bytes] = given;
    for (Index r = 0; r < rows; ++r) {
      for (Index at = 0; at < bytes; at += Bytes) {
        Vector<std::uint8_t, Bytes> part;
        load_vector(part, from + r * in + std::min(at, bytes - Bytes));
        store_vector(to + r * out + std::min(at, bytes - Bytes), part);
      }
    }
  }
};

/// Each row of `to` gets one element of `from`.
template <class T>
struct Fill {
  template <int Bytes>
  ETCH_INLINE static void run(const ToRows<T>& given) {
    constexpr Index n = Bytes / sizeof(T);
    const auto [to, out, from, in, rows, columns] = given;
    if constexpr (Bytes > 16) {
      if (2 * columns <= n || (columns < n && out != columns)) return run<Bytes / 2>(given);
    }
    if (columns < n) {
      // Where the rows lie end to end, the next one overwrites what a vector spills.
      const Index spilling = out == columns ? std::max<Index>(rows - n / columns, 0) : 0;
      for (Index r = 0; r < spilling; ++r) {
        Vector<T, n> values;
        math::broadcast<Bytes>(values, from[r * in].bits);
        store_vector(&to[r * out].bits, values);
      }
      return copy_each(to + spilling * out, {out, 1}, from + spilling * in, {in, 0},
                       rows - spilling, columns);
    }
    for (Index r = 0; r < rows; ++r) {
      Vector<T, n> values;
      math::broadcast<Bytes>(values, from[r * in].bits);
      for (Index c = 0; c < columns; c += n)
        store_vector(&to[r * out + std::min(c, columns - n)].bits, values);
    }
  }
};

template <class T>
void copy_as(void* target, Strides out, const void* source, Strides in, Index rows, Index columns) {
  auto* to = static_cast<Cell<T>*>(target);
  const auto* from = static_cast<const Cell<T>*>(source);
  if (columns == 1 || (out.column != 1 && out.row == 1)) {
    std::swap(rows, columns);
    out = {out.column, out.row};
    in = {in.column, in.row};
  }
  if (out.row == columns * out.column && in.row == columns * in.column) {
    columns *= std::exchange(rows, 1);
  }
  const auto bytes = static_cast<std::size_t>(columns) * sizeof(T);
  if (out.column == 1 && in.column == 1 && bytes >= 8 && bytes <= 16384) {
    constexpr Index size = sizeof(T);
    clones<ShortRows, ShortRows>.active()({static_cast<std::uint8_t*>(target), out.row * size,
                                           static_cast<const std::uint8_t*>(source), in.row * size,
                                           rows, columns * size});
  } else if (out.column == 1 && in.column == 1 && bytes > 16) {
    for (Index r = 0; r < rows; ++r) std::memcpy(to + r * out.row, from + r * in.row, bytes);
  } else if (out.column == 1 && in.column == 0) {
    clones<Fill<T>, ToRows<T>>.active()({to, out.row, from, in.row, rows, columns});
  } else if (out.column == 1 && in.row == 1) {
    if constexpr (sizeof(T) == 1) {
      copy_each(to, out, from, in, rows, columns);
    } else {
      clones<Transposition<T>, ToRows<T>>.active()({to, out.row, from, in.column, rows, columns});
    }
  } else {
    copy_each(to, out, from, in, rows, columns);
  }
}

}  // namespace

void copy_matrix(void* to, Strides to_strides, const void* from, Strides from_strides, Index rows,
                 Index columns, int element_size) {
  if (rows <= 0 || columns <= 0) return;
  auto* copy = copy_as<std::uint8_t>;
  switch (element_size) {
    case 1: break;
    case 2: copy = copy_as<std::uint16_t>; break;
    case 4: copy = copy_as<std::uint32_t>; break;
    case 8: copy = copy_as<std::uint64_t>; break;
    default: __builtin_unreachable();
  }
  copy(to, to_strides, from, from_strides, rows, columns);
}

}  // namespace etch::detail::host
