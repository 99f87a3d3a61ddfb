// Splits work across threads. The pieces depend only on the sizes and the thread count, and a
// piece's result not on who runs it, so results never depend on timing.
#pragma once

#include <cstddef>
#include <etch/kernels/config.hpp>
#include <etch/kernels/host/cores.hpp>
#include <etch/kernels/host/scratch.hpp>
#include <etch/kernels/host/workers.hpp>

namespace etch::detail::host {

using Piece = void (*)(const void* context, Index begin, Index end, int worker);

void run_pieces(int threads, Index count, Piece body, const void* context);

/// The most pieces that a loop is cut into.
constexpr Index most_pieces(int threads) { return threads == 1 ? 1 : Index{16} * threads; }

/// The number of the piece that this thread is running, or 0 outside a shared loop.
Index current_piece();

/// How many loops this thread has shared out.
Index parallel_loops();

/// Counts the pieces of the loops that this thread shares out during its life.
class PieceCount {
 public:
  /// If it `rehearses`, this thread runs all the pieces in turn. Each one's time goes to the thread
  /// that would have been free to take it, which shows how a machine with more cores would fare.
  explicit PieceCount(bool rehearses);
  PieceCount(const PieceCount&) = delete;
  PieceCount& operator=(const PieceCount&) = delete;
  ~PieceCount();

  const bool rehearses;
  Index loops = 0;
  Index pieces = 0;
  /// Of a rehearsal: the time of all the pieces, less that of each loop's busiest thread.
  double saved_ms = 0;
};

/// Cuts [0, count) into pieces, and calls `body(begin, end, worker)` for each. A worker begins with
/// its own run of them, which its cache may hold from the last kernel, and then helps the others.
template <class Body>
void parallel_for(int threads, Index count, const Body& body) {
  if (threads <= 1 || count <= 1) {
    if (count > 0) body(Index{0}, count, 0);
    return;
  }
  const Piece call = [](const void* context, Index begin, Index end, int worker) {
    (*static_cast<const Body*>(context))(begin, end, worker);
  };
  run_pieces(threads, count, call, &body);
}

/// The threads worth waking to read or write this many elements: all or one.
constexpr int threads_for_elements(int threads, Index elements) {
  return elements >= (Index{1} << 15) ? threads : 1;
}

/// The threads worth waking for this many multiply-adds.
constexpr int threads_for_products(int threads, double products) {
  return products >= 5e5 ? threads : 1;
}

}  // namespace etch::detail::host
