#include <algorithm>
#include <cstring>
#include <etch/kernels/host/copy.hpp>
#include <etch/kernels/pack.hpp>
#include <utility>

namespace etch::detail::host {
namespace {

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

void transpose_4x4(Cell<std::uint32_t>* to, Index out, const Cell<std::uint32_t>* from, Index in) {
  using Vector = math::VectorOf<std::uint32_t, 4>;
  const auto row = [&](int r) -> Vector::Aligned {
    return *reinterpret_cast<const Vector::Loose*>(from + r * in);
  };
  const auto put = [&](int r, Vector::Aligned v) {
    *reinterpret_cast<Vector::Loose*>(to + r * out) = v;
  };
  const auto low01 = __builtin_shufflevector(row(0), row(1), 0, 4, 1, 5);
  const auto low23 = __builtin_shufflevector(row(2), row(3), 0, 4, 1, 5);
  const auto high01 = __builtin_shufflevector(row(0), row(1), 2, 6, 3, 7);
  const auto high23 = __builtin_shufflevector(row(2), row(3), 2, 6, 3, 7);
  put(0, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
  put(1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
  put(2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
  put(3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
}

/// `to` runs along its rows and `from` along its columns. A strip of columns is read to its end
/// before the next, so that few streams are open at once.
template <class T>
void transpose(Cell<T>* to, Index out, const Cell<T>* from, Index in, Index rows, Index columns) {
  constexpr Index strip = 16;
  for (Index first = 0; first < columns; first += strip) {
    const Index width = std::min(strip, columns - first);
    Cell<T>* target = to + first;
    const Cell<T>* source = from + first * in;
    Index block_rows = 0;
    if constexpr (sizeof(T) == 4) {
      const Index block_columns = width / 4 * 4;
      for (; block_rows + 4 <= rows; block_rows += 4) {
        for (Index c = 0; c < block_columns; c += 4) {
          transpose_4x4(target + block_rows * out + c, out, source + c * in + block_rows, in);
        }
      }
      if (block_columns < width) {
        copy_each(target + block_columns, {out, 1}, source + block_columns * in, {1, in},
                  block_rows, width - block_columns);
      }
    }
    if (block_rows < rows) {
      copy_each(target + block_rows * out, {out, 1}, source + block_rows, {1, in},
                rows - block_rows, width);
    }
  }
}

template <class T>
void fill(Cell<T>* to, T value, Index count) {
  constexpr Index lanes = 16 / sizeof(T);
  using Vector = math::VectorOf<T, lanes>;
  const typename Vector::Aligned values = value - typename Vector::Aligned{};
  Index c = 0;
#pragma GCC unroll 4
  for (; c + lanes <= count; c += lanes) {
    *reinterpret_cast<typename Vector::Loose*>(to + c) = values;
  }
  for (; c < count; ++c) to[c].bits = value;
}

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
  if (out.column == 1 && in.column == 1 && bytes > 16) {
    for (Index r = 0; r < rows; ++r) std::memcpy(to + r * out.row, from + r * in.row, bytes);
  } else if (out.column == 1 && in.column == 0) {
    for (Index r = 0; r < rows; ++r) fill(to + r * out.row, from[r * in.row].bits, columns);
  } else if (out.column == 1 && in.row == 1) {
    transpose(to, out.row, from, in.column, rows, columns);
  } else {
    copy_each(to, out, from, in, rows, columns);
  }
}

}  // namespace

void copy_matrix(void* to, Strides to_strides, const void* from, Strides from_strides, Index rows,
                 Index columns, int element_size) {
  if (rows <= 0 || columns <= 0) return;
  const auto copy = element_size == 4   ? copy_as<std::uint32_t>
                    : element_size == 8 ? copy_as<std::uint64_t>
                                        : copy_as<std::uint8_t>;
  copy(to, to_strides, from, from_strides, rows, columns);
}

}  // namespace etch::detail::host
