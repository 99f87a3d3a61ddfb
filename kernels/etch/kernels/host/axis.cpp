#include <algorithm>
#include <atomic>
#include <etch/kernels/host/axis.hpp>
#include <etch/kernels/host/clones.hpp>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/reducer.hpp>

namespace etch::detail::host {
namespace {

/// Neighbouring lines are walked together, so that whole cache lines are used.
constexpr Index bundle = 64;

/// Calls `body(T{}, o, first, count)` for bundles of lines [o, :, first...first + count).
template <class Types = ComputedTypes, class Body>
void for_each_bundle(DType type, const AxisShape& shape, int threads, const Body& body) {
  const Index bundles = ceil_div(shape.inner, bundle);
  threads = threads_for_elements(threads, shape.outer * shape.size * shape.inner);
  Types::visit(type, [&](auto zero) {
    parallel_for(threads, shape.outer * bundles, [&](Index begin, Index end, int) {
      for (Index task = begin; task < end; ++task) {
        const Index first = task % bundles * bundle;
        body(zero, task / bundles, first, std::min(bundle, shape.inner - first));
      }
    });
  });
}

/// Where step `step` of a bundle begins, in an array with `size` steps along the axis.
Index locate(const AxisShape& shape, Index size, Index outer, Index step, Index first) {
  return (outer * size + step) * shape.inner + first;
}

/// Calls `f(place among the picks, distance from the bundle's first cell)` for a bundle's picks.
template <class F>
void for_each_pick(AxisShape shape, Index picks, Index outer, Index first, Index count,
                   const std::int64_t* indices, F f) {
  if (shape.inner == 1) {
    for (Index at = outer * picks, end = at + picks; at < end; ++at) f(at, indices[at]);
    return;
  }
  for (Index pick = 0; pick < picks; ++pick) {
    const Index at = locate(shape, picks, outer, pick, first);
    for (Index i = 0; i < count; ++i) f(at + i, indices[at + i] * shape.inner + i);
  }
}

/// Says whether any of some indices is below 0 or above `last`.
struct RangeCheck {
  const std::int64_t* indices;
  Index count;
  Index last;
  std::atomic<bool>& fails;

  template <int Bytes>
  ETCH_INLINE static void run(const RangeCheck& job) {
    const auto last = static_cast<std::uint64_t>(job.last);
    std::uint64_t signs = 0;
#pragma omp simd reduction(| : signs)
    for (Index i = 0; i < job.count; ++i) {
      const auto index = static_cast<std::uint64_t>(job.indices[i]);
      signs |= index | (last - index);
    }
    if (signs >> 63 != 0) job.fails = true;
  }
};

}  // namespace

void argmax(DType type, const AxisShape& shape, const void* input, std::int64_t* output,
            int threads) {
  for_each_bundle(type, shape, threads, [&]<class T>(T, Index o, Index first, Index count) {
    const T* values = static_cast<const T*>(input) + locate(shape, shape.size, o, 0, first);
    std::int64_t* positions = output + locate(shape, 1, o, 0, first);
    T best[bundle];
    std::copy_n(values, count, best);
    std::fill_n(positions, count, 0);
    for (Index step = 1; step < shape.size; ++step) {
      for (Index i = 0; i < count; ++i) {
        const T value = values[step * shape.inner + i];
        if (value <= best[i] || best[i] != best[i]) continue;
        best[i] = value;
        positions[i] = step;
      }
    }
  });
}

void cumsum(DType type, const AxisShape& shape, bool reverse, const void* input, void* output,
            int threads) {
  for_each_bundle(type, shape, threads, [&]<class T>(T, Index o, Index first, Index count) {
    using Total = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;
    if (shape.inner == 1) {  // one total, which stays in a register
      const Index step = reverse ? -1 : 1;
      Total total = 0;
      for (Index k = 0, at = o * shape.size + (reverse ? shape.size - 1 : 0); k < shape.size;
           ++k, at += step) {
        total += static_cast<Total>(static_cast<const T*>(input)[at]);
        static_cast<T*>(output)[at] = static_cast<T>(total);
      }
      return;
    }
    Total totals[bundle];
    std::fill_n(totals, count, Total{});
    for (Index step = 0; step < shape.size; ++step) {
      const Index at = locate(shape, shape.size, o, reverse ? shape.size - 1 - step : step, first);
      for (Index i = 0; i < count; ++i) {
        totals[i] += static_cast<Total>(static_cast<const T*>(input)[at + i]);
        static_cast<T*>(output)[at + i] = static_cast<T>(totals[i]);
      }
    }
  });
}

void gather(DType type, const AxisShape& shape, Index picks, const void* input,
            const std::int64_t* indices, void* output, int threads) {
  const AxisShape work{shape.outer, picks, shape.inner};
  for_each_bundle<AllTypes>(
      type, work, threads, [&]<class T>(T, Index o, Index first, Index count) {
        const T* values = static_cast<const T*>(input) + locate(shape, shape.size, o, 0, first);
        T* const picked = static_cast<T*>(output);
        for_each_pick(shape, picks, o, first, count, indices,
                      [=](Index at, Index cell) { picked[at] = values[cell]; });
      });
}

template <bool Adds>
void scatter(DType type, const AxisShape& shape, Index picks, const void* values,
             const std::int64_t* indices, void* output, int threads) {
  for_each_bundle(type, shape, threads, [&]<class T>(T, Index o, Index first, Index count) {
    if constexpr (ScatteredTypes::has(dtype_of<T>)) {
      T* cells = static_cast<T*>(output) + locate(shape, shape.size, o, 0, first);
      if (count == shape.inner) std::fill_n(cells, shape.size * count, T{});
      for (Index step = 0; count < shape.inner && step < shape.size; ++step) {
        std::fill_n(cells + step * shape.inner, count, T{});
      }
      const T* const picked = static_cast<const T*>(values);
      for_each_pick(shape, picks, o, first, count, indices, [=](Index at, Index cell) {
        cells[cell] = Adds ? combine<Reducer::sum>(cells[cell], picked[at]) : picked[at];
      });
    }
  });
}

template void scatter<true>(DType, const AxisShape&, Index, const void*, const std::int64_t*, void*,
                            int);
template void scatter<false>(DType, const AxisShape&, Index, const void*, const std::int64_t*,
                             void*, int);

std::optional<Index> clamp_indices(const std::int64_t* indices, Index count, Index limit,
                                   std::int64_t* output, int threads) {
  std::atomic<bool> fails = false;
  parallel_for(threads_for_elements(threads, count), count, [&](Index begin, Index end, int) {
    clones<RangeCheck, RangeCheck>.active()({indices + begin, end - begin, limit - 1, fails});
    if (output != indices) std::copy(indices + begin, indices + end, output + begin);
  });
  std::optional<Index> outside;
  for (Index i = count - 1; fails && i >= 0; --i) {
    const bool inside = indices[i] >= 0 && indices[i] < limit;
    if (!inside) outside = indices[i];
    output[i] = inside ? indices[i] : 0;
  }
  return outside;
}

}  // namespace etch::detail::host
