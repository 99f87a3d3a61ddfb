// Runs a fused function over operands of any strides, with or without reductions.
//
// The space is cut into tiles that fit the first-level cache. Operands whose rows are contiguous
// are used where they lie; the others pass through a buffer on the stack, as do the values that
// are to be reduced. So the function itself is one plain vector loop (tile.hpp).
#pragma once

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
  /// Without a kernel, the loop copies or reduces its first operand into its second.
  explicit Loop(const TileKernel* kernel = nullptr) : kernel_(kernel) {}

  /// Lets the first plan allocate nothing either.
  void reserve(std::size_t operands) { operands_.reserve(operands); }

  /// Chooses the order and the tiles. Allocates only the first time.
  void plan(const LoopSpace& space, std::span<const LoopOperand> operands, int threads);

  /// Plans for `run_block`. The space has no reduction, and three axes: a stack of matrices, whose
  /// rows count on from one to the next.
  void plan_blocks(const LoopSpace& space, std::span<const LoopOperand> operands);

  /// Depends on the thread count and the number of reductions, but not on the sizes.
  [[nodiscard]] Index scratch_bytes() const;

  /// Enough for any loop that is planned for one thread.
  static constexpr Index most_scratch_per_thread =
      max_reductions * max_kept * Index{sizeof(Accumulator)};

  void run(std::byte* const* data, const Workspace& workspace) const;

  /// Runs one block on the calling thread. This is how a product's epilogue runs.
  void run_block(std::byte* const* data, Index row, Index rows, Index column, Index columns) const;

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
    Index stage_offset = 0;
    int accumulator = -1;
    Reduction reduction = {};
  };
  class Worker;

  void take(std::span<const LoopOperand> operands);
  void order_axes(const LoopSpace& space);
  void choose_rows();
  void choose_tile(Index most_elements);
  void run_reductions(std::byte* const* data, const Workspace& workspace) const;
  [[nodiscard]] Index stride(const Operand& operand, int axis) const {
    return axes_[axis].source < 0 ? 0 : operand.strides[axes_[axis].source];
  }
  [[nodiscard]] Index tiles(bool reduced) const;
  [[nodiscard]] Kept kept() const;

  const TileKernel* kernel_;
  TileKernel::Function function_ = nullptr;
  std::vector<Operand> operands_;
  Axis axes_[max_rank + 2];
  int rank_ = 0;
  int reductions_ = 0;
  Index capacity_ = 0;  // of a tile, in elements
  Index lookahead_ = 0;
  bool transposes_ = false;
  int threads_ = 1;
  bool parallel_ = false;
};

}  // namespace etch::detail::host
