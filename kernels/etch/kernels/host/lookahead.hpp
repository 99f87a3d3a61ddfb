#pragma once

#include <algorithm>
#include <cstdint>
#include <etch/kernels/config.hpp>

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
  void clear() { count_ = taken_ = lines_ = share_ = 0, current_ = {}; }

  void add(const float* begin, Index elements) {
    if (elements <= 0 || count_ == most_runs) return;
    const auto first = reinterpret_cast<std::uintptr_t>(begin);
    runs_[count_++] = {first, first + static_cast<std::uintptr_t>(elements) * sizeof(float)};
    lines_ += ceil_div(elements, 16);
  }

  /// After the last `add`.
  void spread_over(Index turns) { share_ = ceil_div(lines_, std::max<Index>(turns, 1)); }

  ETCH_INLINE void fetch() {
    if (current_.next >= current_.end) {
      if (taken_ == count_) return;
      current_ = runs_[taken_++];
    }
    const std::uintptr_t end =
        std::min(current_.end, current_.next + 64 * static_cast<std::uintptr_t>(share_));
    for (std::uintptr_t at = current_.next; at < end; at += 64) fetch_ahead(at);
    current_.next = end;
  }

 private:
  struct Run {
    std::uintptr_t next;
    std::uintptr_t end;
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
