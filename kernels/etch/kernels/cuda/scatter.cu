// Each cell of the table sums the values that name it, or takes the last. Where the picks are many,
// a stable sort by their cells lets it find them.
#include <cub/thread/thread_search.cuh>
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/pair_sort.hpp>
#include <etch/kernels/reducer.hpp>

namespace etch::detail::cuda {
namespace {

constexpr Index few_picks = 32;

Index index_count(const Lookup& shape) {
  return shape.table.outer * shape.picks * shape.table.inner;
}
Index cell_count(const Lookup& shape) {
  return shape.table.outer * shape.table.size * shape.table.inner;
}

}  // namespace

Index scatter_scratch_bytes(const Lookup& shape) {
  return shape.picks <= few_picks ? 0 : PairSort::scratch_bytes(index_count(shape));
}

template <class T>
struct Scatter {
  static constexpr int width = 16 / sizeof(T);

  Lookup shape;
  bool adds;
  const T* values;
  const Index* indices;
  T* table;
  bool is_whole;  // the arrays are aligned, and chunks fill their innermost axis

  ETCH_DEVICE void take(T& sum, T value) const {
    sum = adds ? combine<Reducer::sum>(sum, value) : value;
  }

  /// Of the chunk from `first` on, along an axis of this size.
  [[nodiscard]] ETCH_DEVICE Spacing spacing(Index first, Index size) const {
    return {sizeof(T), size - first < width ? static_cast<int>(size - first) : width, is_whole};
  }

  ETCH_DEVICE void take_row(Chunk<T, width>& sums, Index pick, Index first) const {
    const auto own =
        load_chunk<T, width>(values + pick * shape.width + first, spacing(first, shape.width));
#pragma unroll
    for (int j = 0; j < width; ++j) take(sums.at[j], own.at[j]);
  }

  ETCH_DEVICE void store_row(const Chunk<T, width>& sums, Index cell, Index first) const {
    store_chunk(table + cell * shape.width + first, spacing(first, shape.width), sums);
  }
};

/// Where the indices are into the innermost axis, a thread takes neighbouring cells.
template <class T>
void scatter_few_elements(const Context& context, const Scatter<T>& s) {
  constexpr int width = Scatter<T>::width;
  const Index size = s.shape.table.size;
  for_each_cell(
      context, {s.shape.table.outer, size / width}, [=] __device__(Index line, Index chunk) {
        Chunk<T, width> sums{};
#pragma unroll 1
        for (Index pick = line * s.shape.picks; pick < (line + 1) * s.shape.picks; ++pick) {
          const Index own = s.indices[pick] - chunk * width;
#pragma unroll
          for (int j = 0; j < width; ++j) {
            if (own == j) s.take(sums.at[j], s.values[pick]);
          }
        }
        store_whole(s.table + line * size + chunk * width, sums);
      });
}

template <class T>
void scatter_few(const Context& context, const Scatter<T>& s) {
  constexpr int width = Scatter<T>::width;
  const AxisShape lines = s.shape.table;
  for_each_cell(context, {lines.outer, lines.size, lines.inner, ceil_div(s.shape.width, width)},
                [=] __device__(Index outer, Index row, Index inner, Index chunk) {
                  Chunk<T, width> sums{};
#pragma unroll 1
                  for (Index k = 0; k < s.shape.picks; ++k) {
                    const Index pick = (outer * s.shape.picks + k) * lines.inner + inner;
                    if (s.indices[pick] == row) s.take_row(sums, pick, chunk * width);
                  }
                  s.store_row(sums, (outer * lines.size + row) * lines.inner + inner,
                              chunk * width);
                });
}

/// Gives each pick's cell as its key, and its own number as its value.
PairSort sorted_picks(const Context& context, const Lookup& shape, const Index* indices,
                      std::byte* scratch) {
  using Key = PairSort::Word;
  const AxisShape lines = shape.table;
  PairSort pairs(index_count(shape), scratch);
  Key* cells = pairs.keys;
  Key* picks = pairs.values;
  for_each_cell(context, {lines.outer, shape.picks, lines.inner},
                [=] __device__(Index outer, Index k, Index inner) {
                  const Index pick = (outer * shape.picks + k) * lines.inner + inner;
                  cells[pick] =
                      static_cast<Key>((outer * lines.size + indices[pick]) * lines.inner + inner);
                  picks[pick] = static_cast<Key>(pick);
                });
  pairs.sort(context, static_cast<Key>(cell_count(shape)));
  return pairs;
}

template <class T>
void scatter_many(const Context& context, const Scatter<T>& s, std::byte* scratch) {
  using Key = PairSort::Word;
  constexpr int width = Scatter<T>::width;
  const PairSort pairs = sorted_picks(context, s.shape, s.indices, scratch);
  const Key* cells = pairs.keys;
  const Key* picks = pairs.values;
  const Index count = index_count(s.shape);
  for_each_cell(context, {cell_count(s.shape), ceil_div(s.shape.width, width)},
                [=] __device__(Index cell, Index chunk) {
                  const auto own = static_cast<Key>(cell);
                  Chunk<T, width> sums{};
#pragma unroll 1
                  for (Index at = cub::LowerBound(cells, count, own);
                       at < count && cells[at] == own; ++at)
                    s.take_row(sums, static_cast<Index>(picks[at]), chunk * width);
                  s.store_row(sums, cell, chunk * width);
                });
}

void scatter(const Context& context, DType type, const Lookup& shape, bool adds, const void* values,
             const Index* indices, void* table, std::byte* scratch) {
  if (cell_count(shape) * shape.width == 0) return;
  ScatteredTypes::visit(type, [&]<class T>(T) {
    constexpr int width = Scatter<T>::width;
    const Scatter<T> s{shape,
                       adds,
                       static_cast<const T*>(values),
                       indices,
                       static_cast<T*>(table),
                       shape.width % width == 0 && is_aligned(values, 16) && is_aligned(table, 16)};
    if (shape.picks > few_picks) return scatter_many(context, s, scratch);
    const bool by_elements = shape.table.inner * shape.width == 1 &&
                             shape.table.size % width == 0 && is_aligned(table, 16);
    by_elements ? scatter_few_elements(context, s) : scatter_few(context, s);
  });
}

}  // namespace etch::detail::cuda
