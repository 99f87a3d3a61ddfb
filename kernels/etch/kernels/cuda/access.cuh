// How a thread finds, reads and writes its chunks of a loop's operands.
#pragma once

#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/cuda/loop_grid.hpp>

namespace etch::detail::cuda {

/// The address of each operand at one position.
template <int Operands>
struct Addresses {
  std::byte* of[Operands];
  int count;  // of the chunk's elements

  ETCH_DEVICE Addresses(const LoopGrid& grid, const DeviceOperand* operands)
      : count(grid.long_count) {
#pragma unroll
    for (int k = 0; k < Operands; ++k) of[k] = operands[k].data;
  }

  ETCH_DEVICE void step(const DeviceOperand* operands, int axis, unsigned steps) {
#pragma unroll
    for (int k = 0; k < Operands; ++k) of[k] += steps * operands[k].strides[axis];
  }

  /// Moves to a position among the axes from `first` up to `end`.
  ETCH_DEVICE void advance(const LoopGrid& grid, const DeviceOperand* operands, unsigned position,
                           int first, int end) {
#pragma unroll 1
    for (int axis = first; axis < end; ++axis) {
      const unsigned own = grid.sizes[axis].split(position);
      if (axis == grid.chunk_axis && own >= grid.first_short) count = grid.short_count;
      step(operands, axis, own);
    }
  }
};

/// A function's view of its operands at one position. With `Caches`, some may be in shared memory.
template <int Width, bool Caches>
struct Access {
  static constexpr int width = Width;

  const DeviceOperand* operands;
  std::byte* const* addresses;
  int count;  // of the chunk's elements
  /// Where the chunk begins in the cache of an operand that is per row, and of one that is not.
  unsigned row_cell;
  unsigned position_cell;

  /// With a `Narrow` type other than `T`, the operand may lie in that.
  template <class T, class Narrow = T>
  [[nodiscard]] ETCH_DEVICE Chunk<T, Width> load(int k) const {
    const DeviceOperand& operand = operands[k];
    const std::byte* from = Caches && operand.from_cache ? cached<T>(k) : addresses[k];
    Chunk<T, Width> chunk;
    if (!std::is_same_v<T, Narrow> && operand.is_narrow) {
      chunk = converted<T>(load_chunk<Narrow, Width>(from, spacing(k)));
    } else {
      chunk = load_chunk<T, Width>(from, spacing(k));
    }
    if (Caches && Width > 1 && operand.cache != 0 && !operand.from_cache)
      store_whole(cached<T>(k), chunk);
    return chunk;
  }

  template <class T>
  ETCH_DEVICE void store(int k, const Chunk<T, Width>& chunk) const {
    if (Caches && operands[k].cache != 0) store_whole(cached<T>(k), chunk);
    if (operands[k].is_stored) store_chunk(addresses[k], spacing(k), chunk);
  }

 private:
  [[nodiscard]] ETCH_DEVICE Spacing spacing(int k) const {
    return {operands[k].step, count, operands[k].is_whole && count == Width};
  }

  template <class T>
  [[nodiscard]] ETCH_DEVICE std::byte* cached(int k) const {
    const unsigned cell = Width == 1 || operands[k].per_row ? row_cell : position_cell;
    return shared_memory() + (operands[k].cache + cell * unsigned{sizeof(T)});
  }
};

/// The same for one element of a loop in a batch.
struct BatchAccess {
  static constexpr int width = 1;

  std::byte* const* data;
  unsigned position;

  template <class T, class Narrow = T>
  [[nodiscard]] ETCH_DEVICE Chunk<T, 1> load(int k) const {
    return {reinterpret_cast<const T*>(data[k])[position]};
  }

  template <class T>
  ETCH_DEVICE void store(int k, const Chunk<T, 1>& chunk) const {
    reinterpret_cast<T*>(data[k])[position] = chunk.at[0];
  }
};

/// Where a function finds its scalars, before it has a position.
ETCH_DEVICE const std::byte* scalar_at(const DeviceOperand* operands, int k) {
  return operands[k].data;
}
ETCH_DEVICE const std::byte* scalar_at(std::byte* const* data, int k) { return data[k]; }

}  // namespace etch::detail::cuda
