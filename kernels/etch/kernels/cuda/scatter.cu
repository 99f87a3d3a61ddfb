// Each cell of the table sums the values that name it, or takes the last. Where the picks are many,
// a stable sort by their cells lets it find them.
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
void scatter_few(const Context& context, const Lookup& shape, bool adds, const T* values,
                 const Index* indices, T* table) {
  const AxisShape lines = shape.table;
  for_each_index(context, cell_count(shape) * shape.width, [=] __device__(Index i) {
    const Index row = i / shape.width / lines.inner;
    Index pick = row / lines.size * shape.picks * lines.inner + i / shape.width % lines.inner;
    T sum = 0;
    for (Index k = 0; k < shape.picks; ++k, pick += lines.inner) {
      if (indices[pick] != row % lines.size) continue;
      const T value = values[pick * shape.width + i % shape.width];
      sum = adds ? combine<Reducer::sum>(sum, value) : value;
    }
    table[i] = sum;
  });
}

template <class T>
void scatter_many(const Context& context, const Lookup& shape, bool adds, const T* values,
                  const Index* indices, T* table, std::byte* scratch) {
  using Key = PairSort::Word;
  const AxisShape lines = shape.table;
  const Index count = index_count(shape);
  PairSort pairs(count, scratch);
  Key* cell = pairs.keys;
  Key* pick = pairs.values;
  for_each_index(context, count, [=] __device__(Index i) {
    const Index row = i / lines.inner / shape.picks * lines.size + indices[i];
    cell[i] = static_cast<Key>(row * lines.inner + i % lines.inner);
    pick[i] = static_cast<Key>(i);
  });
  pairs.sort(context, static_cast<Key>(cell_count(shape)));
  cell = pairs.keys;
  pick = pairs.values;
  for_each_index(context, cell_count(shape) * shape.width, [=] __device__(Index i) {
    const auto own = static_cast<Key>(i / shape.width);
    Index at = 0;
    for (Index end = count; at < end;) {
      const Index middle = at + (end - at) / 2;
      if (cell[middle] < own) {
        at = middle + 1;
      } else {
        end = middle;
      }
    }
    T sum = 0;
    for (; at < count && cell[at] == own; ++at) {
      const T value = values[static_cast<Index>(pick[at]) * shape.width + i % shape.width];
      sum = adds ? combine<Reducer::sum>(sum, value) : value;
    }
    table[i] = sum;
  });
}

void scatter(const Context& context, DType type, const Lookup& shape, bool adds, const void* values,
             const Index* indices, void* table, std::byte* scratch) {
  if (cell_count(shape) * shape.width == 0) return;
  ScatteredTypes::visit(type, [&]<class T>(T) {
    T* sums = static_cast<T*>(table);
    if (shape.picks <= few_picks) {
      scatter_few(context, shape, adds, static_cast<const T*>(values), indices, sums);
    } else {
      scatter_many(context, shape, adds, static_cast<const T*>(values), indices, sums, scratch);
    }
  });
}

}  // namespace etch::detail::cuda
