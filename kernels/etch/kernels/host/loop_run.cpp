// How a planned `Loop` runs its tiles.
#include <algorithm>
#include <cstring>
#include <etch/kernels/host/copy.hpp>
#include <etch/kernels/host/loop.hpp>
#include <etch/kernels/host/loop_limits.hpp>

/// For a lambda with a `Buffer`. Inlined, it would add that to the frame of all its caller does.
#define ETCH_OWN_FRAME __attribute__((noinline))

namespace etch::detail::host {
namespace {

/// The one large thing on a step's stack, which may have only 128 KB.
struct Buffer {
  alignas(64) std::byte bytes[buffer_bytes];
};

}  // namespace

/// One thread's state: where it is in the space, and what its buffer holds.
class Loop::Worker {
 public:
  /// Without a buffer, it can only finish reductions.
  Worker(const Loop& loop, std::byte* const* data, std::byte* buffer)
      : loop_(loop), data_(data), count_(loop.operands_.size()), buffer_(buffer) {
    for (std::size_t k = 0; k < count_; ++k) {
      const Operand& operand = loop.operands_[k];
      strides_[k] = {loop.stride(operand, loop.rank_ - 2), loop.stride(operand, loop.rank_ - 1)};
      gathered_[k] = {};
    }
  }

  /// Moves to a tile, numbered separately along the kept and along the reduced axes.
  void seek(Index kept_tile, Index reduced_tile) {
    std::copy_n(data_, count_, corner_);
    for (int a = loop_.rank_ - 1; a >= 0; --a) {
      const Axis& axis = loop_.axes_[a];
      Index& tile = axis.reduced ? reduced_tile : kept_tile;
      Index position = 0;
      if (tile != 0) {
        const Index tiles = ceil_div(axis.size, axis.step);
        position = tile % tiles * axis.step;
        tile /= tiles;
        advance(a, position);
      }
      if (a == loop_.rank_ - 1) columns_ = std::min(axis.step, axis.size - position);
      if (a == loop_.rank_ - 2) rows_ = std::min(axis.step, axis.size - position);
    }
  }

  /// Moves to a block of a matrix. Its rows lie along the last axis that counts them.
  void seek_block(Index row, Index rows, Index column, Index columns) {
    std::copy_n(data_, count_, corner_);
    for (int a = loop_.rank_ - 2; a > 0; row /= loop_.axes_[a--].size)
      advance(a, row % loop_.axes_[a].size);
    advance(0, row);
    advance(loop_.rank_ - 1, column);
    rows_ = rows;
    columns_ = columns;
  }

  void run(Accumulator* accumulators = nullptr) {
    const Index tail = columns_ % column_multiple;
    if (loop_.function_.run == nullptr) {
      pass_through(accumulators);
    } else if (tail == 0 || columns_ < short_row) {
      apply(0, columns_, accumulators);
    } else {
      // The last vector reaches back, and goes first, since the others may overwrite its inputs.
      apply(columns_ - column_multiple, column_multiple, accumulators, column_multiple - tail);
      apply(0, columns_ - tail, accumulators);
    }
  }

  /// Calls `f(operand, first of its accumulators)` for each reduction.
  template <class F>
  void each_reduction(const F& f) const {
    for (std::size_t k = 0; k < count_; ++k) {
      const Operand& operand = loop_.operands_[k];
      if (operand.reducer != Reducer::none) f(k, operand.reduction, operand.first_accumulator);
    }
  }

  /// The number of results in the current tile.
  [[nodiscard]] Index results() const {
    const Kept kept = loop_.kept();
    return kept == Kept::columns ? columns_ : kept == Kept::rows ? rows_ : 1;
  }

  void finish(const Accumulator* accumulators) const {
    each_reduction([&](std::size_t k, const Reduction& reduction, Index first) {
      const Index stride = loop_.kept() == Kept::columns ? strides_[k].column : strides_[k].row;
      reduction.finish(corner_[k], stride, accumulators + first, results());
    });
  }

 private:
  /// What the buffer holds of an operand, so that a broadcast operand is not gathered for every
  /// tile.
  struct Gathered {
    const std::byte* from;
    Index rows;
    Index columns;
    bool operator==(const Gathered&) const = default;
  };

  void advance(int axis, Index position) {
    for (std::size_t k = 0; k < count_; ++k) {
      const Operand& operand = loop_.operands_[k];
      corner_[k] += position * loop_.stride(operand, axis) * operand.size;
    }
  }

  std::byte* buffer_of(std::size_t k) { return buffer_ + loop_.operands_[k].buffer_offset; }

  void gather(std::size_t k, const std::byte* from, Index rows, Index columns) {
    if (gathered_[k] == Gathered{from, rows, columns}) return;
    gathered_[k] = {from, rows, columns};
    const Index size = loop_.operands_[k].size;
    const Index count = rows * columns;
    copy_matrix(buffer_of(k), {columns, 1}, from, strides_[k], rows, columns,
                static_cast<int>(size));
    const Index padding = round_up(count, column_multiple) - count;
    if (padding > 0)
      std::memset(buffer_of(k) + count * size, 0, static_cast<std::size_t>(padding * size));
  }

  void fold(std::size_t k, Fold tile, Index first_column) const {
    const Operand& operand = loop_.operands_[k];
    tile.accumulators += operand.first_accumulator;
    if (tile.kept == Kept::columns) tile.accumulators += first_column;
    operand.reduction.fold(tile);
  }

  void pass_through(Accumulator* accumulators) {
    if (accumulators == nullptr) {
      copy_matrix(corner_[1], strides_[1], corner_[0], strides_[0], rows_, columns_,
                  static_cast<int>(loop_.operands_[0].size));
    } else if (strides_[0].column == 1) {
      fold(1, {corner_[0], rows_, columns_, strides_[0].row, loop_.kept(), accumulators}, 0);
    } else {
      gather(0, corner_[0], rows_, columns_);
      fold(1, {buffer_of(0), rows_, columns_, columns_, loop_.kept(), accumulators}, 0);
    }
  }

  /// Runs the function on some columns of the tile. Rows that end within a vector are laid end to
  /// end; if the last one then does too, every operand goes through the buffer, where there is room
  /// to overrun. The results for the first `unwanted` columns are dropped.
  void apply(Index first, Index columns, Accumulator* accumulators, Index unwanted = 0) {
    const bool joined = columns % column_multiple != 0;
    const bool ragged = rows_ * columns % column_multiple != 0;
    // Where it can, the function reduces as it goes, to this many rows and columns.
    const Kept kept = accumulators == nullptr ? Kept::rows : loop_.kept();
    const bool folds = accumulators != nullptr && !joined &&
                       (kept == Kept::columns ? rows_ > 1 : columns > column_multiple);
    const Index partial_rows = folds && kept == Kept::columns ? 1 : rows_;
    const Index partial_columns = folds && kept != Kept::columns
                                      ? ceil_div(columns, stretch_columns) * column_multiple
                                      : columns;
    Tile tile;
    tile.fold_mask = !folds ? 0 : kept == Kept::columns ? ~Index{0} : fold_each_row;
    tile.lookahead = loop_.lookahead_;
    tile.rows = joined ? 1 : rows_;
    tile.columns = joined ? round_up(rows_ * columns, column_multiple) : columns;
    for (std::size_t k = 0; k < count_; ++k) {
      const Operand& operand = loop_.operands_[k];
      const Strides strides = strides_[k];
      std::byte* corner = corner_[k] + first * strides.column * operand.size;
      tile.column_bytes[k] = operand.role == LoopOperand::Role::input ? operand.size : 0;
      const bool contiguous =
          joined ? !ragged && strides.row == columns && (strides.column == 1 || columns == 1)
                 : strides.column == 1;
      const bool reads = operand.role == LoopOperand::Role::input;
      if (operand.role == LoopOperand::Role::uniform ||
          (contiguous && operand.reducer == Reducer::none && (reads || unwanted == 0))) {
        tile.data[k] = corner;
        tile.row_bytes[k] = strides.row * operand.size;
        continue;
      }
      const bool one_row = reads && !joined && strides.row == 0;
      tile.data[k] = buffer_of(k);
      const bool one_vector = reads && !joined && strides.column == 0;
      const Index width = one_vector ? column_multiple : columns;
      if (one_vector) tile.column_bytes[k] = 0;
      tile.row_bytes[k] = one_row ? 0 : width * operand.size;
      if (reads) gather(k, corner, one_row ? 1 : rows_, width);
      if (folds && operand.reducer != Reducer::none) {
        tile.row_bytes[k] = partial_rows == 1 ? 0 : partial_columns * operand.size;
        operand.reduction.clear(buffer_of(k), partial_rows * partial_columns);
      }
    }
    tile.context = loop_.function_.context;
    loop_.function_.run(tile);
    for (std::size_t k = count_; k-- > 0;) {
      const Operand& operand = loop_.operands_[k];
      if (operand.role != LoopOperand::Role::output) break;
      const std::byte* wanted = buffer_of(k) + unwanted * operand.size;
      if (operand.reducer != Reducer::none) {
        fold(k,
             {wanted, partial_rows, partial_columns - unwanted, partial_columns, kept, accumulators,
              unwanted},
             first + unwanted);
      } else if (tile.data[k] == buffer_of(k)) {
        copy_matrix(corner_[k] + (first + unwanted) * strides_[k].column * operand.size,
                    strides_[k], wanted, {columns, 1}, rows_, columns - unwanted,
                    static_cast<int>(operand.size));
      }
    }
  }

  const Loop& loop_;
  std::byte* const* data_;
  std::size_t count_;
  Index rows_ = 0;
  Index columns_ = 0;
  std::byte* corner_[max_operands];
  Strides strides_[max_operands];
  Gathered gathered_[max_operands];
  std::byte* buffer_;
};

void Loop::run(std::byte* const* data, const Workspace& workspace) const {
  if (reductions_ > 0) {
    run_reductions(data, workspace);
    return;
  }
  parallel_for(parallel_ ? threads_ : 1, tiles(false),
               [&](Index begin, Index end, int) ETCH_OWN_FRAME {
                 Buffer buffer;
                 Worker worker(*this, data, buffer.bytes);
                 for (Index tile = begin; tile < end; ++tile) {
                   worker.seek(tile, 0);
                   worker.run();
                 }
               });
}

/// Each tile of results has its own accumulators. Where those tiles are too few to occupy the
/// threads, the reduced axes are cut into parts too, which are then merged in order.
void Loop::run_reductions(std::byte* const* data, Workspace workspace) const {
  const int threads = parallel_ ? threads_ : 1;
  const Index kept_tiles = tiles(false);
  const Index reduced_tiles = tiles(true);
  if (kept_tiles == 0) return;
  const Index parts = std::min<Index>(threads, ceil_div(tiles_per_thread * threads, kept_tiles));
  auto* const shared = reinterpret_cast<Accumulator*>(workspace.take_shared(scratch_bytes()));
  const auto partial = [&](Index unit) { return shared + unit * reductions_ * max_kept; };

  parallel_for(threads, parts * kept_tiles, [&](Index begin, Index end, int thread) ETCH_OWN_FRAME {
    Buffer buffer;
    Worker worker(*this, data, buffer.bytes);
    for (Index unit = begin; unit < end; ++unit) {
      const Index part = unit / kept_tiles;
      Accumulator* accumulators = partial(parts == 1 ? thread : unit);
      worker.seek(unit % kept_tiles, 0);
      worker.each_reduction([&](std::size_t, const Reduction& reduction, Index first) {
        reduction.start(accumulators + first, worker.results());
      });
      const Index last = reduced_tiles * (part + 1) / parts;
      for (Index tile = reduced_tiles * part / parts; tile < last; ++tile) {
        if (tile > 0) worker.seek(unit % kept_tiles, tile);
        worker.run(accumulators);
      }
      if (parts == 1) worker.finish(accumulators);
    }
  });
  if (parts == 1) return;

  Worker worker(*this, data, nullptr);
  for (Index tile = 0; tile < kept_tiles; ++tile) {
    worker.seek(tile, 0);
    for (Index part = 1; part < parts; ++part) {
      worker.each_reduction([&](std::size_t, const Reduction& reduction, Index first) {
        reduction.merge(partial(tile) + first, partial(part * kept_tiles + tile) + first,
                        worker.results());
      });
    }
    worker.finish(partial(tile));
  }
}

void Loop::run_block(std::byte* const* data, Index row, Index rows, Index column, Index columns,
                     Accumulator* totals) const {
  Buffer buffer;
  Worker worker(*this, data, buffer.bytes);
  if (rows == 0 || columns == 0) return;
  const Index each = axes_[rank_ - 2].size;
  if (rows * columns <= capacity_ && row + rows <= each) {
    worker.seek_block(row, rows, column, columns);
    worker.run(totals == nullptr ? nullptr : totals + column);
    return;
  }
  const Index step = axes_[rank_ - 1].step;
  for (Index c = column; c < column + columns; c += step) {
    const Index width = std::min(step, column + columns - c);
    Index most = capacity_ / width;
    if (most > column_multiple) most -= most % column_multiple;
    for (Index r = row, height = 0; r < row + rows; r += height) {
      height = std::min({most, row + rows - r, each - r % each});
      worker.seek_block(r, height, c, width);
      worker.run(totals == nullptr ? nullptr : totals + c);
    }
  }
}

void Loop::look_at_block(Lookahead& ahead, std::byte* const* data, Index row, Index rows,
                         Index column, Index columns, const void* result) const {
  const Index width = this->columns();
  for (std::size_t k = 0; rank_ == 2 && k < operands_.size(); ++k) {
    const Operand& operand = operands_[k];
    if (operand.reducer != Reducer::none || stride(operand, 0) != width || data[k] == result ||
        std::find(data, data + k, data[k]) != data + k)
      continue;
    ahead.add_rows(data[k] + (row * width + column) * operand.size, rows, width * operand.size,
                   columns * operand.size);
  }
}

void Loop::start_totals(Accumulator* totals, Index begin, Index end) const {
  for (const Operand& operand : operands_) {
    if (operand.reducer == Reducer::none) continue;
    operand.reduction.start(totals + operand.first_accumulator + begin, end - begin);
  }
}

void Loop::merge_totals(Accumulator* totals, const Accumulator* others, Index begin,
                        Index end) const {
  for (const Operand& operand : operands_) {
    if (operand.reducer == Reducer::none) continue;
    const Index first = operand.first_accumulator + begin;
    operand.reduction.merge(totals + first, others + first, end - begin);
  }
}

void Loop::finish_totals(std::byte* const* data, const Accumulator* totals) const {
  for (std::size_t k = 0; k < operands_.size(); ++k) {
    const Operand& operand = operands_[k];
    if (operand.reducer == Reducer::none) continue;
    operand.reduction.finish(data[k], stride(operand, rank_ - 1),
                             totals + operand.first_accumulator, columns());
  }
}

}  // namespace etch::detail::host
