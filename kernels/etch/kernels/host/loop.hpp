// Runs a fused function over operands of any strides, with or without reductions.
//
// The space is cut into tiles that fit the first-level cache. Operands whose rows are contiguous
// are used where they lie; the others pass through a buffer on the stack, as do the values that
// are to be reduced. So the function itself is one plain vector loop (tile.hpp).
#pragma once

#include <etch/kernels/host/lookahead.hpp>
#include <etch/kernels/host/loop_limits.hpp>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/reduce.hpp>
#include <etch/kernels/host/tile.hpp>
#include <etch/kernels/loop_shape.hpp>
#include <span>
#include <vector>

namespace etch::detail::host {

class Loop {
 public:
  /// Lets the first plan allocate nothing either.
  void reserve(std::size_t operands) { operands_.reserve(operands); }

  /// Chooses the order and the tiles. Allocates only the first time. Without a function, the loop
  /// copies or reduces its first operand into its second.
  void plan(TileFunction function, const LoopSpace& space, std::span<const LoopOperand> operands,
            int threads);

  /// Plans for `run_block`. The space is a matrix: its last axis is the columns, and the others
  /// count the rows. Only all of those may be reduced.
  void plan_blocks(TileFunction function, const LoopSpace& space,
                   std::span<const LoopOperand> operands);

  /// Depends on the thread count and the number of reductions, but not on the sizes.
  [[nodiscard]] Index scratch_bytes() const;

  /// Enough for any loop that is planned for one thread.
  static constexpr Index most_scratch_per_thread =
      max_reductions * max_kept * Index{sizeof(Accumulator)};

  void run(std::byte* const* data, const Workspace& workspace) const;

  /// Runs one block on the calling thread. This is how a product's epilogue runs. `totals` has an
  /// accumulator for each reduction and each column of the matrix.
  void run_block(std::byte* const* data, Index row, Index rows, Index column, Index columns,
                 Accumulator* totals) const;

  /// Adds a block of each operand that lies as the matrix does, but for the product's own `result`.
  void look_at_block(Lookahead& ahead, std::byte* const* data, Index row, Index rows, Index column,
                     Index columns, const void* result) const;

  [[nodiscard]] int reductions() const { return reductions_; }
  [[nodiscard]] Index columns() const { return axes_[rank_ - 1].size; }

  // For the columns from `begin` up to `end` of such totals.
  void start_totals(Accumulator* totals, Index begin, Index end) const;
  void merge_totals(Accumulator* totals, const Accumulator* others, Index begin, Index end) const;
  void finish_totals(std::byte* const* data, const Accumulator* totals) const;

 private:
  /// An axis of the space. The last two are the rows and columns of a tile.
  struct Axis {
    Index size = 1;
    Index step = 1;  // the extent of a tile
    bool reduced = false;
    int source = -1;  // the axis whose strides it has
  };
  struct Operand : LoopOperand {
    Index size = 0;
    Index buffer_offset = 0;
    Index first_accumulator = 0;
    Reduction reduction = {};
  };
  class Worker;

  void take(TileFunction function, std::span<const LoopOperand> operands, Index accumulators);
  void order_axes(const LoopSpace& space);
  bool choose_rows();
  void choose_tile(Index most_elements, bool transposes);
  void run_reductions(std::byte* const* data, Workspace workspace) const;
  [[nodiscard]] Index stride(const Operand& operand, int axis) const {
    return axes_[axis].source < 0 ? 0 : operand.strides[axes_[axis].source];
  }
  [[nodiscard]] Index tiles(bool reduced) const;
  [[nodiscard]] Index positions() const;
  [[nodiscard]] Index elements() const;
  [[nodiscard]] Kept kept() const;

  TileFunction function_;
  std::vector<Operand> operands_;
  Axis axes_[max_rank + 2];
  int rank_ = 0;
  int reductions_ = 0;
  Index capacity_ = 0;  // of a tile, in elements
  Index lookahead_ = 0;
  int threads_ = 1;
  bool parallel_ = false;
};

}  // namespace etch::detail::host
