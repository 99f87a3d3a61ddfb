#include <algorithm>
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/for_each.cuh>

namespace etch::detail::cuda {

/// Long lines are cut into parts whose totals are found first. Unlike CUB's scan, this adds floats
/// in the same order in every run.
template <class T>
void cumsum_of(const Context& context, const AxisShape& shape, bool reverse, const T* input,
               T* output, std::byte* scratch) {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
  const Index lines = shape.outer * shape.inner;
  if (lines == 0) return;
  const auto root = static_cast<Index>(std::sqrt(static_cast<double>(shape.size)));
  const Index parts = shape.size <= 64 ? 1 : std::min(root, ceil_div(full_device, lines));
  const Index length = ceil_div(shape.size, parts);
  auto* totals = reinterpret_cast<Total*>(scratch);
  for (int writes = parts > 1 ? 0 : 1; writes < 2; ++writes) {
    for_each_index(context, parts * lines, [=] __device__(Index i) {
      const Index line = i % lines;
      const Index part = i / lines;
      const Index corner = line / shape.inner * shape.size * shape.inner + line % shape.inner;
      Total total = 0;
      for (Index earlier = 0; writes != 0 && earlier < part; ++earlier)
        total += totals[earlier * lines + line];
      for (Index step = part * length; step < (part + 1) * length && step < shape.size; ++step) {
        const Index at = corner + (reverse ? shape.size - 1 - step : step) * shape.inner;
        total += static_cast<Total>(input[at]);
        if (writes != 0) output[at] = static_cast<T>(total);
      }
      if (writes == 0) totals[i] = total;
    });
  }
}

void cumsum(const Context& context, DType type, const AxisShape& shape, bool reverse,
            const void* input, void* output, std::byte* scratch) {
  ComputedTypes::visit(type, [&]<class T>(T) {
    cumsum_of(context, shape, reverse, static_cast<const T*>(input), static_cast<T*>(output),
              scratch);
  });
}

template <class T>
void gather_of(const Context& context, const Lookup& shape, const T* table, const Index* indices,
               T* output) {
  const AxisShape lines = shape.table;
  for_each_index(
      context, lines.outer * shape.picks * lines.inner * shape.width, [=] __device__(Index i) {
        const Index pick = i / shape.width;
        const Index row = pick / lines.inner / shape.picks * lines.size + indices[pick];
        const Index at = (row * lines.inner + pick % lines.inner) * shape.width + i % shape.width;
        output[i] = lines.size > 0 ? table[at] : T{};  // in an empty table, even 0 is out of range
      });
}

void gather(const Context& context, DType type, const Lookup& shape, const void* table,
            const Index* indices, void* output) {
  with_type(type, [&]<class T>(T) {
    gather_of(context, shape, static_cast<const T*>(table), indices, static_cast<T*>(output));
  });
}

void check_indices(const Context& context, const Index* indices, Index count, Index limit, int role,
                   Index* output) {
  BadIndex* bad_index = context.bad_index;
  BadIndex* report = context.report;
  for_each_index(context, count, [=] __device__(Index i) {
    const bool inside = indices[i] >= 0 && indices[i] < limit;
    output[i] = inside ? indices[i] : 0;
    if (!inside) atomicMax(&bad_index->from_end, static_cast<unsigned long long>(count - i));
  });
  for_each_index(context, 1, [=] __device__(Index) {
    if (bad_index->from_end == 0 || bad_index->raised != 0) return;
    *bad_index = {0, indices[count - static_cast<Index>(bad_index->from_end)], limit, role, 1};
    *report = *bad_index;
  });
}

template <class T>
void fill_of(const Context& context, Distribution distribution, const Index* seed,
             const Index* draw, T* output, Index count) {
  for_each_index(context, count, [=] __device__(Index i) {
    output[i] = random_element<T>(distribution, *seed, *draw, i);
  });
}

void random_fill(const Context& context, DType type, Distribution distribution, const Index* seed,
                 const Index* draw, void* output, Index count) {
  RealTypes::visit(type, [&]<class T>(T) {
    fill_of(context, distribution, seed, draw, static_cast<T*>(output), count);
  });
}

}  // namespace etch::detail::cuda
