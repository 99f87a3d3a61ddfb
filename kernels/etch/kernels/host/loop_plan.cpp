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

Kept Loop::kept() const {
  if (!axes_[rank_ - 1].reduced) return Kept::columns;
  return axes_[rank_ - 2].reduced ? Kept::neither : Kept::rows;
}

void Loop::take(std::span<const LoopOperand> operands) {
  function_ = kernel_ == nullptr ? nullptr : kernel_->active();
  operands_.resize(operands.size());
  reductions_ = 0;
  Index bytes = 0;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    Operand& operand = operands_[k];
    static_cast<LoopOperand&>(operand) = operands[k];
    operand.size = size_of(operand.type);
    operand.stage_offset = bytes;
    if (operand.role != LoopOperand::Role::uniform) bytes += operand.size;
    if (operand.reducer != Reducer::none) {
      operand.accumulator = reductions_++;
      operand.reduction = reduction(operand.reducer, operand.type);
    }
  }
  capacity_ = std::min<Index>(4096, stage_bytes / std::max<Index>(bytes, 1) / 64 * 64);
  for (Operand& operand : operands_) operand.stage_offset *= capacity_;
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

/// Moves the axis that makes the best rows next to the columns.
void Loop::choose_rows() {
  const int columns = rank_ - 1;
  int rows = columns - 1;
  transposes_ = false;
  for (const Operand& operand : operands_) {
    if (operand.reducer != Reducer::none || std::abs(stride(operand, columns)) <= 1) continue;
    for (int a = 0; a < columns; ++a) {
      if (stride(operand, a) != 1) continue;
      rows = a;  // this operand runs along it, and a tile must take whole cache lines of both
      transposes_ = true;
    }
  }
  if (reductions_ > 0 && !axes_[columns].reduced && !axes_[rows].reduced) {
    rows = columns - 1;
    while (!axes_[rows].reduced) --rows;
  }
  std::rotate(axes_ + rows, axes_ + rows + 1, axes_ + columns);
}

void Loop::choose_tile(Index most_elements) {
  Axis& rows = axes_[rank_ - 2];
  Axis& columns = axes_[rank_ - 1];
  Index widest = capacity_;
  // A short side is read whole in a few passes, and then longer rows are written faster.
  if (transposes_)
    widest = rows.size > 256 ? 64 : capacity_ / column_multiple / column_multiple * column_multiple;
  if (reductions_ > 0 && kept() == Kept::columns) widest = std::min(widest, max_kept);
  columns.step = std::clamp<Index>(
      round_up(ceil_div(columns.size, std::max<Index>(1, ceil_div(columns.size, widest))),
               column_multiple),
      1, std::max<Index>(columns.size, 1));
  rows.step = capacity_ / columns.step;
  // Long rows that are used where they lie take no more of the stage than short ones.
  const bool in_place = std::ranges::all_of(operands_, [&](const Operand& operand) {
    const Index step = stride(operand, rank_ - 1);
    return step == 1 || operand.reducer != Reducer::none || (step == 0 && kernel_ != nullptr);
  });
  const bool in_order =
      columns.step == columns.size || (reductions_ > 0 && kept() == Kept::columns);
  if (in_place && in_order && columns.step >= short_row)
    rows.step = std::max(rows.step, std::min(capacity_ / short_row, most_elements / columns.step));
  if (reductions_ > 0 && kept() == Kept::rows) rows.step = std::min(rows.step, max_kept);
  if (rows.step > column_multiple) rows.step -= rows.step % column_multiple;
}

void Loop::plan(const LoopSpace& space, std::span<const LoopOperand> operands, int threads) {
  take(operands);
  order_axes(space);
  choose_rows();
  Index positions = 1;
  for (int a = 0; a < rank_; ++a) positions *= axes_[a].size;
  choose_tile(std::min(largest_tile, positions / (tiles_per_thread * threads)));
  const Index elements =
      positions * static_cast<Index>(std::ranges::count_if(operands_, [](const Operand& operand) {
        return operand.role != LoopOperand::Role::uniform && operand.reducer == Reducer::none;
      }));
  const bool streams = elements >= streaming_elements && !transposes_ && kernel_ != nullptr;
  lookahead_ = streams ? streaming_lookahead : 0;
  threads_ = threads;
  parallel_ = threads_for_elements(threads, elements) > 1;
}

void Loop::plan_blocks(const LoopSpace& space, std::span<const LoopOperand> operands) {
  take(operands);
  rank_ = 3;
  for (int a = 0; a < rank_; ++a) axes_[a] = {space.sizes[a], 1, false, a};
  // Each column of a transposed operand is a stream of its own, so tiles are then narrow and tall.
  transposes_ =
      std::ranges::any_of(operands_, [](const Operand& each) { return each.strides[2] > 1; });
  axes_[2].step = transposes_ ? column_multiple : capacity_;
  const auto continues = [&](const Operand& operand) {
    return operand.strides[0] == operand.strides[1] * space.sizes[1];
  };
  if (space.sizes[1] == 1) {
    std::swap(axes_[0], axes_[1]);
  } else if (std::ranges::all_of(operands_, continues)) {
    axes_[1].size *= std::exchange(axes_[0].size, 1);
  }
}

Index Loop::scratch_bytes() const {
  const Index tiles = threads_ == 1 ? 1 : 2 * tiles_per_thread * threads_;
  return tiles * reductions_ * max_kept * Index{sizeof(Accumulator)};
}

}  // namespace etch::detail::host
