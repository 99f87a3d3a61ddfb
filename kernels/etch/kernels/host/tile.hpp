// The only part of a fused kernel that is instantiated in the user's file: a loop over one tile of
// contiguous rows. Strides, tails, reductions and threads are `Loop`'s work, compiled once.
#pragma once

#include <cstddef>
#include <etch/kernels/host/clones.hpp>
#include <etch/kernels/loop_shape.hpp>

namespace etch::detail::host {

/// The most lanes that any instruction set takes at once.
inline constexpr Index column_multiple = 16;

/// The `fold_mask` that reduces each stretch of a row to `column_multiple` partial results, which
/// follow those of the stretch before. A longer stretch would lose too much of a sum of floats.
inline constexpr Index fold_each_row = column_multiple - 1;
inline constexpr Index stretch_columns = 64 * column_multiple;

/// Operand `k` has row `r` at `data[k] + r * row_bytes[k]`. A uniform operand is one element.
struct Tile {
  Index rows;
  Index columns;    // a multiple of `column_multiple`
  Index lookahead;  // if not 0, how many bytes ahead to prefetch each operand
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

  /// A stretch's partial results, while they are in registers. The next to be added to is the
  /// first.
  template <class T>
  struct Partials {
    static constexpr int count = column_multiple / L::count;
    Value<T> packs[count];
  };

  std::byte* rows[max_operands];
  const std::byte* inputs[max_operands];  // at the current column
  Index column;
  Index lookahead;
  Index fold_mask;
  Index first_partial;  // of the current stretch

  /// Narrow registers would be too many.
  [[nodiscard]] ETCH_INLINE bool holds_partials() const {
    return L::bytes >= 32 && fold_mask == fold_each_row;
  }

  template <class T>
  [[nodiscard]] ETCH_INLINE Value<T> uniform(int operand) const {
    return *reinterpret_cast<const T*>(rows[operand]);
  }
  template <class T>
  [[nodiscard]] ETCH_INLINE Value<T> load(int operand) const {
    return math::load<L>(reinterpret_cast<const T*>(inputs[operand]));
  }
  template <class T>
  ETCH_INLINE void store(int operand, const Value<T>& value) const {
    math::store(reinterpret_cast<T*>(rows[operand]) + column, value);
  }

  template <class T, bool IsInput>
  ETCH_INLINE void prefetch(int operand) const {
    const std::byte* place = IsInput ? inputs[operand] : rows[operand] + column * Index{sizeof(T)};
    // As an integer, since the address may lie beyond the array.
    const auto ahead =
        reinterpret_cast<std::uintptr_t>(place) + static_cast<std::uintptr_t>(lookahead);
    __builtin_prefetch(reinterpret_cast<const void*>(ahead));  // NOLINT(performance-no-int-to-ptr)
  }

  template <Reducer R, class T>
  ETCH_INLINE void reduce(int operand, const Value<T>& value, Partials<T>& partials) const {
    constexpr int last = Partials<T>::count - 1;
    if (holds_partials()) {
      const Value<T> combined = combine<R>(partials.packs[0], value);
      ETCH_UNROLL
      for (int k = 0; k < last; ++k) partials.packs[k].raw = partials.packs[k + 1].raw;
      partials.packs[last].raw = combined.raw;
    } else if (fold_mask != 0) {
      T* partial = reinterpret_cast<T*>(rows[operand]) + first_partial + (column & fold_mask);
      math::store(partial, combine<R>(math::load<L>(partial), value));
    } else {
      math::store(reinterpret_cast<T*>(rows[operand]) + column, value);
    }
  }

  template <Reducer R, class T>
  ETCH_INLINE void begin_stretch(Partials<T>& partials) const {
    ETCH_UNROLL
    for (int k = 0; k < Partials<T>::count; ++k)
      partials.packs[k].raw = Value<T>(identity_of<R, T>()).raw;
  }

  template <class T>
  ETCH_INLINE void end_stretch(int operand, const Partials<T>& partials) const {
    if (!holds_partials()) return;
    ETCH_UNROLL
    for (int k = 0; k < Partials<T>::count; ++k)
      math::store(reinterpret_cast<T*>(rows[operand]) + first_partial + k * L::count,
                  partials.packs[k]);
  }
};

/// `Function` gives its number of `operands`, the size of its `widest` type, whether it `reduces`,
/// its `Registers`, and the functions that are called here.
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
    const Index stretch =
        Function::reduces && tile.fold_mask == fold_each_row ? stretch_columns : columns;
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
      at.column = at.first_partial = 0;
      do {  // since these loops always run, constants are loaded once for all the rows
        const Index end = at.column + stretch < columns ? at.column + stretch : columns;
        Function::begin_stretch(at, registers);
        do {
          if (at.lookahead != 0) Function::look_ahead(at);
          Function::apply(at, registers);
          ETCH_UNROLL
          for (int k = 0; k < Function::operands; ++k) at.inputs[k] += steps[k];
        } while ((at.column += L::count) < end);
        Function::end_stretch(at, registers);
        at.first_partial += column_multiple;
      } while (Function::reduces && at.column < columns);
      if (rows == 1) break;
      ETCH_UNROLL
      for (int k = 0; k < Function::operands; ++k) at.rows[k] += tile.row_bytes[k];
    }
  }
};

}  // namespace etch::detail::host
