#pragma once

#include <etch/kernels/host/loop.hpp>

namespace etch::detail::host {

/// A loop that a product runs on each finished block of its result, while that is in cache. The
/// result counts as one matrix whose columns are its last axis in memory.
///
/// The loop may reduce over the rows. Each piece of the product's `parallel_for` then has totals of
/// its own, which are merged in order, so the results do not depend on timing.
class Epilogue {
 public:
  /// One that does nothing.
  Epilogue() = default;

  /// The loop has been planned for blocks. It takes its `scratch_bytes` from the workspace.
  Epilogue(const Loop& loop, std::byte* const* data, Workspace& workspace);

  static Index scratch_bytes(const Loop& loop, int threads);

  [[nodiscard]] bool is_empty() const { return loop_ == nullptr; }

  void operator()(Index row, Index rows, Index column, Index columns) const {
    if (loop_ == nullptr) return;
    loop_->run_block(data_, row, rows, column, columns,
                     reduces_ ? totals(column, columns) : nullptr);
  }

  /// Adds what it will read and write for a block, besides the product's `result`.
  void look_at(Lookahead& ahead, Index row, Index rows, Index column, Index columns,
               const void* result) const {
    if (loop_ != nullptr) loop_->look_at_block(ahead, data_, row, rows, column, columns, result);
  }

  /// After the last block: writes the reduced outputs.
  void finish() const;

 private:
  /// The columns whose totals a piece has started.
  struct alignas(64) Started {
    Index begin;
    Index end;
  };

  [[nodiscard]] Accumulator* totals_of(Index piece) const;
  [[nodiscard]] Accumulator* totals(Index column, Index columns) const;
  void start(Index piece, Index begin, Index end) const;

  const Loop* loop_ = nullptr;
  std::byte* const* data_ = nullptr;
  bool reduces_ = false;
  int threads_ = 1;
  Index pieces_ = 0;
  Started* started_ = nullptr;  // for each piece; their totals follow
};

}  // namespace etch::detail::host
