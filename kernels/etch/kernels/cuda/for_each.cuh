#pragma once

#include <algorithm>
#include <array>
#include <cub/device/device_for.cuh>
#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/cuda/divisor.hpp>
#include <utility>

namespace etch::detail::cuda {

/// A part of a box, with few enough cells to count them in 32 bits.
template <int Rank, class F>
struct Cells {
  F f;
  Index origin[Rank];
  Divisor sizes[Rank];

  ETCH_DEVICE void operator()(unsigned position) const {
    Index at[Rank];
#pragma unroll
    for (int axis = Rank - 1; axis > 0; --axis)
      at[axis] = origin[axis] + sizes[axis].split(position);
    at[0] = origin[0] + position;
    call(at, std::make_index_sequence<Rank>{});
  }

  template <std::size_t... Axis>
  ETCH_DEVICE void call(const Index* at, std::index_sequence<Axis...> /*axes*/) const {
    f(at[Axis]...);
  }
};

template <int Rank, class F>
void launch_cells(const Context& context, Cells<Rank, F> cells, std::array<Index, Rank> sizes) {
  Index count = 1;
  for (const Index size : sizes) count *= size;
  if (count == 0) return;
  if (count < position_limit) {
    std::ranges::transform(sizes, cells.sizes, [](Index size) { return Divisor(size); });
    forget_last_error();
    return check(cub::DeviceFor::Bulk(static_cast<unsigned>(count), cells, context.stream),
                 "launching a kernel");
  }
  const auto longest = std::ranges::max_element(sizes);
  const Index size = *longest;
  *longest = size / 2;
  launch_cells<Rank>(context, cells, sizes);
  cells.origin[longest - sizes.begin()] += size / 2;
  *longest = size - size / 2;
  launch_cells<Rank>(context, cells, sizes);
}

/// Has the device call `f(i, j, ...)` for each cell of a box, and does not wait for it.
/// Neighbouring threads take neighbours along the last axis.
template <int Rank, class F>
void for_each_cell(const Context& context, const Index (&sizes)[Rank], F f) {
  launch_cells<Rank>(context, Cells<Rank, F>{f}, std::to_array(sizes));
}

/// Calls `f` with a zero of the widest word that divides `bytes`, and to which the arrays are
/// aligned.
template <class F>
void with_widest_word(Index bytes, std::initializer_list<const void*> arrays, const F& f) {
  auto bits = static_cast<std::uintptr_t>(bytes);
  for (const void* array : arrays) bits |= reinterpret_cast<std::uintptr_t>(array);
  if (bits % 16 == 0) return f(WordOf<16>{});
  if (bits % 8 == 0) return f(WordOf<8>{});
  if (bits % 4 == 0) return f(WordOf<4>{});
  return bits % 2 == 0 ? f(WordOf<2>{}) : f(WordOf<1>{});
}

}  // namespace etch::detail::cuda
