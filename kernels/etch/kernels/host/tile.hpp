// The only part of a fused kernel that is instantiated in the user's file: a loop over one tile of
// contiguous rows. Strides, tails, reductions and threads are `Loop`'s work, compiled once.
#pragma once

#include <cstddef>
#include <etch/kernels/host/clones.hpp>
#include <etch/kernels/loop_shape.hpp>

namespace etch::detail::host {

/// The most lanes that any instruction set takes at once.
inline constexpr Index column_multiple = 16;

/// Operand `k` has row `r` at `data[k] + r * row_bytes[k]`. A uniform operand is one element.
struct Tile {
  Index rows;
  Index columns;    // a multiple of `column_multiple`
  Index lookahead;  // how many bytes beyond each load to prefetch
  /// If not 0, an output that is to be reduced combines column `c` with what is at `c & fold_mask`.
  Index fold_mask;
  const void* context;  // of the `TileFunction`
  std::byte* data[max_operands];
  Index row_bytes[max_operands];
  /// Between an input's columns. With 0, one vector stands for the whole row.
  Index column_bytes[max_operands];
};

/// A function's compiled versions. It may lack some.
using TileKernel = Clones<Tile>;

struct TileFunction {
  TileKernel::Function run = nullptr;
  const void* context = nullptr;
};

/// A fused function's access to its operands at one position.
template <class L>
struct TilePosition {
  template <class T>
  using Value = math::Pack<T, L>;

  std::byte* rows[max_operands];
  const std::byte* inputs[max_operands];  // at the current column
  Index column;
  Index lookahead;
  Index fold_mask;

  template <class T>
  [[nodiscard]] ETCH_INLINE Value<T> uniform(int operand) const {
    return *reinterpret_cast<const T*>(rows[operand]);
  }
  template <class T>
  [[nodiscard]] ETCH_INLINE Value<T> load(int operand) const {
    const T* element = reinterpret_cast<const T*>(inputs[operand]);
    prefetch(element);
    return math::load<L>(element);
  }
  template <Reducer R, class T>
  ETCH_INLINE void store(int operand, const Value<T>& value) const {
    T* row = reinterpret_cast<T*>(rows[operand]);
    if constexpr (R != Reducer::none) {
      if (fold_mask != 0) {
        T* partial = row + (column & fold_mask);
        math::store(partial, combine<R>(math::load<L>(partial), value));
        return;
      }
    }
    if constexpr (R == Reducer::none) prefetch(row + column);
    math::store(row + column, value);
  }

  ETCH_INLINE void prefetch(const void* element) const {
    // As an integer, since the address may lie beyond the array.
    const auto ahead =
        reinterpret_cast<std::uintptr_t>(element) + static_cast<std::uintptr_t>(lookahead);
    __builtin_prefetch(reinterpret_cast<const void*>(ahead));  // NOLINT(performance-no-int-to-ptr)
  }
};

/// `Function` gives its number of `operands`, the size of its `widest` type, its `Registers`, and
/// `load_uniforms` and `apply`, which take a position and those.
template <class Function>
struct TileLoop {
  template <int Bytes>
  ETCH_INLINE static void run(const Tile& tile) {
    using L = math::Lanes<Bytes / Function::widest, Bytes>;
    const Index columns = tile.columns;
    TilePosition<L> at;
    at.lookahead = tile.lookahead;
    at.fold_mask = tile.fold_mask;
    if (columns == 0) return;
    Index steps[Function::operands];
    ETCH_UNROLL
    for (int k = 0; k < Function::operands; ++k) {
      steps[k] = tile.column_bytes[k] * L::count;
      at.rows[k] = tile.data[k];
    }
    typename Function::template Registers<TilePosition<L>> registers;
    Function::load_uniforms(at, registers);
    for (Index rows = tile.rows; rows > 0; --rows) {
      ETCH_UNROLL
      for (int k = 0; k < Function::operands; ++k) at.inputs[k] = at.rows[k];
      at.column = 0;
      do {  // since this always runs, constants are loaded once for all the rows
        Function::apply(at, registers);
        ETCH_UNROLL
        for (int k = 0; k < Function::operands; ++k) at.inputs[k] += steps[k];
      } while ((at.column += L::count) < columns);
      if (rows == 1) break;
      ETCH_UNROLL
      for (int k = 0; k < Function::operands; ++k) at.rows[k] += tile.row_bytes[k];
    }
  }
};

}  // namespace etch::detail::host
