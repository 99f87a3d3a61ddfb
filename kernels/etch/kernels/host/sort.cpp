#include <algorithm>
#include <etch/kernels/host/sort.hpp>

namespace etch::detail::host {
namespace {

/// An item is one integer, with a key in its high half and a position in its low half. No two are
/// equal, so any sort of them is stable.
using NarrowItem = std::uint64_t;
using WideItem = __uint128_t;

/// Keeping the best items so far is the quickest way to a share of the line that is less than this.
constexpr Index small_share = 16;

int threads_for(const SortShape& shape, int threads) {
  const Index lines = shape.lines.outer * shape.lines.inner;
  constexpr Index cost_of_an_element = 8;
  return lines == 1 ? 1
                    : threads_for_elements(threads, lines * shape.lines.size * cost_of_an_element);
}

/// Lists the items of a line that may be among the first `kept`, and counts them. Once there are
/// twice that many, it keeps the better half, and passes over all values that are worse than those.
template <class Item, class T>
Index list_items(const SortShape& shape, const T* from, Item* items) {
  constexpr int half = 4 * sizeof(Item);
  const Index size = shape.lines.size;
  const Index inner = shape.lines.inner;
  const Index room = shape.kept * small_share < size ? 2 * shape.kept + 32 : size + 1;
  const bool descending = shape.descending;
  Index count = 0;
  const auto add = [&](Index k) {
    items[count++] = Item{sort_key(from[k * inner], descending)} << half | static_cast<Item>(k);
  };
  Index k = 0;
  while (k < std::min(size, room)) add(k++);
  while (k < size) {
    std::nth_element(items, items + shape.kept - 1, items + count);
    count = shape.kept;
    const T worst = from[static_cast<Index>(items[count - 1] << half >> half) * inner];
    for (; k < size && count < room; ++k) {
      const T value = from[k * inner];
      if (!(descending ? value <= worst : value >= worst)) add(k);  // a NaN is added
    }
  }
  return count;
}

template <class Item, class T>
void sort_lines(const SortShape& shape, const T* input, std::int64_t* positions,
                const Workspace& workspace) {
  constexpr int half = 4 * sizeof(Item);
  const Index size = shape.lines.size;
  const Index inner = shape.lines.inner;
  const auto sort_some = [&](Index begin, Index end, int worker) {
    Item* items = reinterpret_cast<Item*>(workspace.scratch) + worker * size;
    for (Index line = begin; line < end; ++line) {
      const T* from = input + line / inner * size * inner + line % inner;
      std::int64_t* to = positions + line / inner * shape.kept * inner + line % inner;
      const Index count = list_items(shape, from, items);
      std::nth_element(items, items + shape.kept, items + count);
      std::sort(items, items + shape.kept);
      for (Index k = 0; k < shape.kept; ++k)
        to[k * inner] = static_cast<std::int64_t>(items[k] << half >> half);
    }
  };
  parallel_for(threads_for(shape, workspace.threads), shape.lines.outer * inner, sort_some);
}

}  // namespace

Index argsort_scratch_bytes(const SortShape& shape, int threads) {
  return threads_for(shape, threads) * shape.lines.size * Index{sizeof(WideItem)};
}

void argsort(DType type, const SortShape& shape, const void* input, std::int64_t* positions,
             const Workspace& workspace) {
  if (shape.kept == 0) return;
  ComputedTypes::visit(type, [&]<class T>(T) {
    const T* values = static_cast<const T*>(input);
    if constexpr (2 * sizeof(SortKey<T>) == sizeof(NarrowItem)) {
      if (shape.lines.size <= std::numeric_limits<SortKey<T>>::max()) {
        sort_lines<NarrowItem>(shape, values, positions, workspace);
        return;
      }
    }
    sort_lines<WideItem>(shape, values, positions, workspace);
  });
}

}  // namespace etch::detail::host
