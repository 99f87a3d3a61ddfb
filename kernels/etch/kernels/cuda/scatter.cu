// Each cell of the table sums the values that name it. Where the picks are many, a stable sort by
// their cells lets it find them.
#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/for_each.cuh>

namespace etch::detail::cuda {
namespace {

constexpr Index few_picks = 32;

Index index_count(const Lookup& shape) {
  return shape.table.outer * shape.picks * shape.table.inner;
}
Index cell_count(const Lookup& shape) {
  return shape.table.outer * shape.table.size * shape.table.inner;
}

/// The cells and the picks' numbers have two arrays each, which the sort passes them between.
struct Sort {
  using Key = std::uint64_t;
  Index count;
  Index array_bytes;
  int bits;

  explicit Sort(const Lookup& shape)
      : count(index_count(shape)),
        array_bytes(round_up(count * Index{sizeof(Key)}, 256)),
        bits(static_cast<int>(std::bit_width(static_cast<Key>(cell_count(shape)) | 1))) {}

  /// Without `room`, it only gives the bytes that it needs there.
  std::size_t run(void* room, std::size_t bytes, cub::DoubleBuffer<Key>& cells,
                  cub::DoubleBuffer<Key>& picks, cudaStream_t stream) const {
    check(cub::DeviceRadixSort::SortPairs(room, bytes, cells, picks, count, 0, bits, stream),
          "sorting indices");
    return bytes;
  }

  [[nodiscard]] std::size_t room_bytes() const {
    cub::DoubleBuffer<Key> none;
    return run(nullptr, 0, none, none, nullptr);
  }
};

}  // namespace

Index scatter_scratch_bytes(const Lookup& shape) {
  if (shape.picks <= few_picks) return 0;
  const Sort sort(shape);
  return 4 * sort.array_bytes + static_cast<Index>(sort.room_bytes());
}

template <class T>
void scatter_few(const Context& context, const Lookup& shape, const T* values, const Index* indices,
                 T* table) {
  const AxisShape lines = shape.table;
  for_each_index(context, cell_count(shape) * shape.width, [=] __device__(Index i) {
    const Index row = i / shape.width / lines.inner;
    Index pick = row / lines.size * shape.picks * lines.inner + i / shape.width % lines.inner;
    T sum = 0;
    for (Index k = 0; k < shape.picks; ++k, pick += lines.inner) {
      if (indices[pick] == row % lines.size) sum += values[pick * shape.width + i % shape.width];
    }
    table[i] = sum;
  });
}

template <class T>
void scatter_many(const Context& context, const Lookup& shape, const T* values,
                  const Index* indices, T* table, std::byte* scratch) {
  using Key = Sort::Key;
  const Sort sort(shape);
  const AxisShape lines = shape.table;
  const auto array = [&](int k) { return reinterpret_cast<Key*>(scratch + k * sort.array_bytes); };
  cub::DoubleBuffer<Key> cells(array(0), array(1));
  cub::DoubleBuffer<Key> picks(array(2), array(3));
  Key* cell = cells.Current();
  Key* pick = picks.Current();
  const Index count = sort.count;
  for_each_index(context, count, [=] __device__(Index i) {
    const Index row = i / lines.inner / shape.picks * lines.size + indices[i];
    cell[i] = static_cast<Key>(row * lines.inner + i % lines.inner);
    pick[i] = static_cast<Key>(i);
  });
  sort.run(array(4), sort.room_bytes(), cells, picks, context.stream);
  cell = cells.Current();
  pick = picks.Current();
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
    for (; at < count && cell[at] == own; ++at)
      sum += values[static_cast<Index>(pick[at]) * shape.width + i % shape.width];
    table[i] = sum;
  });
}

void scatter_add(const Context& context, DType type, const Lookup& shape, const void* values,
                 const Index* indices, void* table, std::byte* scratch) {
  if (cell_count(shape) * shape.width == 0) return;
  RealTypes::visit(type, [&]<class T>(T) {
    T* sums = static_cast<T*>(table);
    if (shape.picks <= few_picks) {
      scatter_few(context, shape, static_cast<const T*>(values), indices, sums);
    } else {
      scatter_many(context, shape, static_cast<const T*>(values), indices, sums, scratch);
    }
  });
}

}  // namespace etch::detail::cuda
