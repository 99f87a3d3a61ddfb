// How a `Loop` orders its axes and cuts them into tiles.
#include <algorithm>
#include <cstdlib>
#include <etch/kernels/host/loop.hpp>
#include <etch/kernels/host/loop_limits.hpp>
#include <utility>

namespace etch::detail::host {

Index Loop::tiles(bool reduced) const {
  Index count = 1;
  for (int a = 0; a < rank_; ++a) {
    if (axes_[a].reduced == reduced) count *= ceil_div(axes_[a].size, axes_[a].step);
  }
  return count;
}

Index Loop::positions() const {
  Index count = 1;
  for (int a = 0; a < rank_; ++a) count *= axes_[a].size;
  return count;
}

/// About as many as it reads and writes.
Index Loop::elements() const {
  return positions() * std::ranges::count_if(operands_, [](const Operand& operand) {
           return operand.role != LoopOperand::Role::uniform && operand.reducer == Reducer::none;
         });
}

Kept Loop::kept() const {
  if (!axes_[rank_ - 1].reduced) return Kept::columns;
  return axes_[rank_ - 2].reduced ? Kept::neither : Kept::rows;
}

/// Each reduction has this many `accumulators`.
void Loop::take(TileFunction function, std::span<const LoopOperand> operands, Index accumulators) {
  function_ = function;
  operands_.resize(operands.size());
  reductions_ = 0;
  Index bytes = 0;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    Operand& operand = operands_[k];
    static_cast<LoopOperand&>(operand) = operands[k];
    operand.size = size_of(operand.type);
    operand.buffer_offset = bytes;
    if (operand.role != LoopOperand::Role::uniform) bytes += operand.size;
    if (operand.reducer != Reducer::none) {
      operand.first_accumulator = accumulators * reductions_++;
      operand.reduction = reduction(operand.reducer, operand.type);
    }
  }
  capacity_ = std::min<Index>(4096, buffer_bytes / std::max<Index>(bytes, 1) / 64 * 64);
  for (Operand& operand : operands_) operand.buffer_offset *= capacity_;
}

/// Sorts the axes as the operands lie in memory, and merges neighbours that none of them parts.
void Loop::order_axes(const LoopSpace& space) {
  // The last operand that has a stride along both axes decides, so outputs come before inputs.
  const auto is_inside = [&](int a, int b) {
    for (std::size_t k = operands_.size(); k-- > 0;) {
      const Index first = std::abs(operands_[k].strides[a]);
      const Index second = std::abs(operands_[k].strides[b]);
      if (first != 0 && second != 0 && first != second) return first < second;
    }
    return false;
  };
  Axis sorted[max_rank];
  int count = 0;
  for (int a = 0; a < space.rank; ++a) {
    if (space.sizes[a] == 1) continue;
    int place = count++;
    for (; place > 0 && is_inside(sorted[place - 1].source, a); --place) {
      sorted[place] = sorted[place - 1];
    }
    sorted[place] = {space.sizes[a], 1, (space.reduced_axes >> a & 1U) != 0, a};
  }

  axes_[0] = {.reduced = reductions_ > 0};  // so that there are always rows and columns
  axes_[1] = {};
  rank_ = 2;
  for (int a = 0; a < count; ++a) {
    Axis inner = sorted[a];
    const Axis& outer = axes_[rank_ - 1];
    const auto continues = [&](const Operand& operand) {
      return operand.strides[outer.source] == operand.strides[inner.source] * inner.size;
    };
    if (a == 0 || (outer.reduced == inner.reduced && std::ranges::all_of(operands_, continues))) {
      inner.size *= axes_[--rank_].size;
    }
    axes_[rank_++] = inner;
  }
}

/// Moves the axis that makes the best rows next to the columns. Says whether an operand is then
/// transposed.
bool Loop::choose_rows() {
  const int columns = rank_ - 1;
  int rows = columns - 1;
  bool transposes = false;
  for (const Operand& operand : operands_) {
    if (operand.reducer != Reducer::none || std::abs(stride(operand, columns)) <= 1) continue;
    for (int a = 0; a < columns; ++a) {
      if (stride(operand, a) != 1) continue;
      rows = a;  // this operand runs along it, and a tile must take whole cache lines of both
      transposes = true;
    }
  }
  if (reductions_ > 0 && !axes_[columns].reduced && !axes_[rows].reduced) {
    rows = columns - 1;
    while (!axes_[rows].reduced) --rows;
  }
  std::rotate(axes_ + rows, axes_ + rows + 1, axes_ + columns);
  return transposes;
}

void Loop::choose_tile(Index most_elements, bool transposes) {
  Axis& rows = axes_[rank_ - 2];
  Axis& columns = axes_[rank_ - 1];
  Index widest = capacity_;
  // A short side is read whole in a few passes, and then longer rows are written faster.
  if (transposes)
    widest = rows.size > 256 ? 64 : capacity_ / column_multiple / column_multiple * column_multiple;
  if (reductions_ > 0 && kept() == Kept::columns) widest = std::min(widest, max_kept);
  columns.step = std::clamp<Index>(
      round_up(ceil_div(columns.size, std::max<Index>(1, ceil_div(columns.size, widest))),
               column_multiple),
      1, std::max<Index>(columns.size, 1));
  rows.step = capacity_ / columns.step;
  // Long rows that are used where they lie take no more of the buffer than short ones.
  const bool in_place = std::ranges::all_of(operands_, [&](const Operand& operand) {
    const Index step = stride(operand, rank_ - 1);
    return step == 1 || operand.reducer != Reducer::none || (step == 0 && function_.run != nullptr);
  });
  const bool in_order =
      columns.step == columns.size || (reductions_ > 0 && kept() == Kept::columns);
  if (in_place && in_order && columns.step >= short_row)
    rows.step = std::max(rows.step, std::min(capacity_ / short_row, most_elements / columns.step));
  if (reductions_ > 0 && kept() == Kept::rows) rows.step = std::min(rows.step, max_kept);
  if (rows.step > column_multiple) rows.step -= rows.step % column_multiple;
}

void Loop::plan(TileFunction function, const LoopSpace& space,
                std::span<const LoopOperand> operands, int threads) {
  take(function, operands, max_kept);
  order_axes(space);
  const bool transposes = choose_rows();
  choose_tile(std::min(largest_tile, positions() / (tiles_per_thread * threads)), transposes);
  const Index count = elements();
  const bool streams = count >= streaming_elements && !transposes && function_.run != nullptr;
  lookahead_ = streams ? streaming_lookahead : 0;
  threads_ = threads;
  parallel_ = threads_for_elements(threads, count) > 1;
}

void Loop::plan_blocks(TileFunction function, const LoopSpace& space,
                       std::span<const LoopOperand> operands) {
  const int last = space.rank - 1;
  take(function, operands, space.sizes[last]);
  axes_[0] = {.reduced = reductions_ > 0};
  rank_ = 1;
  for (int a = 0; a < last; ++a) {
    if (space.sizes[a] == 1) continue;
    Axis inner{space.sizes[a], 1, reductions_ > 0, a};
    const int outer = axes_[rank_ - 1].source;
    const auto continues = [&](const Operand& operand) {
      return operand.strides[outer] == operand.strides[a] * inner.size;
    };
    if (outer < 0 || std::ranges::all_of(operands_, continues)) inner.size *= axes_[--rank_].size;
    axes_[rank_++] = inner;
  }
  // Each column of a transposed operand is a stream of its own, so tiles are then narrow and tall.
  const bool transposes =
      std::ranges::any_of(operands_, [&](const Operand& each) { return each.strides[last] > 1; });
  axes_[rank_++] = {space.sizes[last], transposes ? column_multiple : capacity_, false, last};
  // A block may be narrower than the matrix, so it looks ahead by whole rows.
  Index row_bytes = 1;
  for (const Operand& operand : operands_) {
    if (operand.reducer == Reducer::none) row_bytes = std::max(row_bytes, columns() * operand.size);
  }
  lookahead_ = elements() >= streaming_elements / 4 && !transposes
                   ? round_up(streaming_lookahead, row_bytes)
                   : 0;
}

Index Loop::scratch_bytes() const {
  const Index tiles = threads_ == 1 ? 1 : 2 * tiles_per_thread * threads_;
  return tiles * reductions_ * max_kept * Index{sizeof(Accumulator)};
}

}  // namespace etch::detail::host
