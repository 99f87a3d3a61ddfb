#include <algorithm>
#include <etch/kernels/host/sort.hpp>

namespace etch::detail::host {
namespace {

/// An item is one integer, with a key in its high half and a position in its low half. No two are
/// equal, so any sort of them is stable.
using NarrowItem = std::uint64_t;
using WideItem = __uint128_t;

/// A heap of the items so far is the quickest way to a share of the line that is less than this.
constexpr Index heap_share = 64;

int threads_for(const SortShape& shape, int threads) {
  const Index lines = shape.lines.outer * shape.lines.inner;
  constexpr Index cost_of_an_element = 8;
  return lines == 1 ? 1
                    : threads_for_elements(threads, lines * shape.lines.size * cost_of_an_element);
}

template <class Item>
void order_first(Item* items, Index kept, Index size) {
  if (kept * heap_share < size) {
    std::partial_sort(items, items + kept, items + size);
  } else {
    std::nth_element(items, items + kept, items + size);
    std::sort(items, items + kept);
  }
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
      for (Index k = 0; k < size; ++k)
        items[k] = Item{sort_key(from[k * inner], shape.descending)} << half | static_cast<Item>(k);
      order_first(items, shape.kept, size);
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
