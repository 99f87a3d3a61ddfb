#pragma once

#include <algorithm>
#include <cstdint>
#include <etch/kernels/config.hpp>
#include <utility>

namespace etch::detail::host {

/// Starts to bring a cache line into the second-level cache. It takes the address as an integer,
/// since that may lie beyond its array.
ETCH_INLINE void fetch_ahead(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

/// Some runs of memory that will be needed next. Fetching a share at each turn of a product's loop
/// hides the wait for them.
class Lookahead {
 public:
  void clear() {
    count_ = taken_ = lines_ = share_ = 0;
    current_ = {};
  }

  template <class T>
  void add(const T* begin, Index elements) {
    add_rows(begin, 1, elements, elements);
  }

  /// Rows of `elements` that lie `stride` apart.
  template <class T>
  void add_rows(const T* begin, Index rows, Index stride, Index elements) {
    if (rows <= 0 || elements <= 0 || count_ == most_runs) return;
    if (stride == elements) elements *= std::exchange(rows, 1);
    const Index lines = ceil_div(elements * Index{sizeof(T)}, 64);
    runs_[count_++] = {reinterpret_cast<std::uintptr_t>(begin), lines, lines, rows,
                       static_cast<std::uintptr_t>(stride * Index{sizeof(T)} - 64 * lines)};
    lines_ += rows * lines;
  }

  /// After the last `add`.
  void spread_over(Index turns) { share_ = ceil_div(lines_, std::max<Index>(turns, 1)); }

  ETCH_INLINE void fetch() {
    if (current_.rows == 0) {
      if (taken_ == count_) return;
      current_ = runs_[taken_++];
    }
    Run run = current_;
    for (Index k = share_; k > 0; --k) {
      fetch_ahead(run.next);
      run.next += 64;
      if (--run.left > 0) continue;
      if (--run.rows == 0) break;
      run.left = run.lines;
      run.next += run.gap;
    }
    current_ = run;
  }

 private:
  struct Run {
    std::uintptr_t next;
    Index left;   // lines of its row
    Index lines;  // of each row
    Index rows;
    std::uintptr_t gap;  // from the end of one to the next
  };

  static constexpr Index most_runs = 28;

  Run current_{};
  Index count_ = 0;
  Index taken_ = 0;
  Index lines_ = 0;
  Index share_ = 0;
  Run runs_[most_runs];
};

}  // namespace etch::detail::host
