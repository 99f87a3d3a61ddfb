#include <algorithm>
#include <etch/kernels/host/epilogue.hpp>

namespace etch::detail::host {
namespace {

/// Whole cache lines, so that threads share none.
Index totals_per_piece(const Loop& loop) {
  return round_up(loop.reductions() * loop.columns(), 64 / sizeof(Accumulator));
}

}  // namespace

Epilogue::Epilogue(const Loop& loop, std::byte* const* data, Workspace& workspace)
    : loop_(&loop),
      data_(data),
      reduces_(loop.reductions() > 0),
      threads_(workspace.threads),
      pieces_(reduces_ ? most_pieces(workspace.threads) : 0),
      started_(reinterpret_cast<Started*>(workspace.take_shared(scratch_bytes(loop, threads_)))) {
  std::fill_n(started_, pieces_, Started{});
}

Index Epilogue::scratch_bytes(const Loop& loop, int threads) {
  if (loop.reductions() == 0) return 0;
  return most_pieces(threads) *
         (Index{sizeof(Started)} + totals_per_piece(loop) * Index{sizeof(Accumulator)});
}

Accumulator* Epilogue::totals_of(Index piece) const {
  return reinterpret_cast<Accumulator*>(started_ + pieces_) + piece * totals_per_piece(*loop_);
}

/// Widens a piece's columns to hold these.
void Epilogue::start(Index piece, Index begin, Index end) const {
  Started& known = started_[piece];
  if (known.begin == known.end) known = {begin, begin};
  if (begin < known.begin) loop_->start_totals(totals_of(piece), begin, known.begin);
  if (end > known.end) loop_->start_totals(totals_of(piece), known.end, end);
  known = {std::min(begin, known.begin), std::max(end, known.end)};
}

Accumulator* Epilogue::totals(Index column, Index columns) const {
  const Index piece = current_piece();
  start(piece, column, column + columns);
  return totals_of(piece);
}

void Epilogue::finish() const {
  if (!reduces_) return;
  start(0, 0, loop_->columns());
  Index count = 0;
  for (Index piece = 1; piece < pieces_; ++piece)
    count += started_[piece].end - started_[piece].begin;
  const Index columns = loop_->columns();
  // A total is twice as large as a float, and lies in another core's cache.
  const int threads = threads_for_elements(threads_, 4 * count * loop_->reductions());
  const Index step = round_up(ceil_div(columns, threads), column_multiple);
  parallel_for(threads, threads, [&](Index first, Index last, int) {
    for (Index piece = 1; piece < pieces_; ++piece) {
      const Index begin = std::max(first * step, started_[piece].begin);
      const Index end = std::min(last * step, started_[piece].end);
      if (begin < end) loop_->merge_totals(totals_of(0), totals_of(piece), begin, end);
    }
  });
  loop_->finish_totals(data_, totals_of(0));
}

}  // namespace etch::detail::host
