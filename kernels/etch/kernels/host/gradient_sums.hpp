// One thread's share of a weight gradient by plain sums.
#pragma once

#include <etch/kernels/host/gradient_task.hpp>
#include <etch/kernels/host/patches.hpp>

namespace etch::detail::host {

/// As products of matrices. It takes every window.
template <class T>
class DirectSums {
 public:
  /// The most channels and filters of a task, whose sums then stay in the second-level cache.
  static Index most_channels(const Window& window);
  static Index most_filters(const Window& window);

  DirectSums(Scratch& scratch, const Window& window);

  void run(const GradientTask<T>& task);

 private:
  /// A matrix with a row for each position.
  struct Rows {
    const T* data;
    Index stride;
    Index columns;
  };

  void run_pointwise(const GradientTask<T>& task);
  void add_products(Index rows, const T* left, const Index* left_rows, const Index* left_positions,
                    Index positions, const Rows& right, T* sums, bool accumulates);

  const Window& window_;
  Patches<T> patches_;
  Index* sum_rows_;
  Index* filter_offsets_;
  Index* position_offsets_;
  T* panel_;
  T* sums_;  // [channel, tap, filter]
};

/// Marks the sums whose tasks take their filters from any of the groups.
struct DepthwiseBlocks {};

/// For `Method::depthwise`.
template <class T>
class DepthwiseSums : DepthwiseBlocks {
 public:
  static Index most_channels(const Window& window) { return window.channels; }
  static Index most_filters(const Window& /*window*/) { return 192; }

  DepthwiseSums(Scratch& scratch, const Window& window);

  void run(const GradientTask<T>& task);

 private:
  Window window_;
  Patches<T> patches_;
  T* sums_;  // [channel, tap, filter], and then the same for one box
};

}  // namespace etch::detail::host
