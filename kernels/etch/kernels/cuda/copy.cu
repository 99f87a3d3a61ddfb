#include <algorithm>
#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/cuda/copied_types.hpp>
#include <etch/kernels/cuda/copy.hpp>
#include <etch/kernels/cuda/loop_axes.hpp>

namespace etch::detail::cuda {
namespace {

/// An odd distance between a tile's lines spreads its columns over the banks of shared memory.
constexpr unsigned pitch_of(const Transposition& t) { return t.read.tile.size | 1U; }

template <class From, class To>
__global__ void __launch_bounds__(block_threads)
    transpose(const __grid_constant__ Transposition t) {
  if (t.guard != nullptr && t.guard->raised != 0) return;
  unsigned rest = blockIdx.x;
  const unsigned first_read = t.read.tiles.split(rest) * t.read.tile.size;
  const unsigned first_written = t.written.tiles.split(rest) * t.written.tile.size;
  const From* from =
      static_cast<const From*>(t.from) + first_read + first_written * t.written.stride;
  To* to = static_cast<To*>(t.to) + first_written + first_read * t.read.stride;
#pragma unroll 1
  for (int axis = 0; axis < t.rank; ++axis) {
    const unsigned own = t.sizes[axis].split(rest);
    from += own * t.from_strides[axis];
    to += own * t.to_strides[axis];
  }
  To* tile = reinterpret_cast<To*>(shared_memory());
  const unsigned across = min(t.read.tile.size, t.read.size - first_read);
  const unsigned down = min(t.written.tile.size, t.written.size - first_written);
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < t.read.tile.size * down; i += block_threads) {
    unsigned y = i;
    const unsigned x = t.read.tile.split(y);
    if (x < across) tile[y * pitch_of(t) + x] = from[y * t.written.stride + x];
  }
  __syncthreads();
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < t.written.tile.size * across; i += block_threads) {
    unsigned x = i;
    const unsigned y = t.written.tile.split(x);
    if (y < down) to[x * t.read.stride + y] = tile[y * pitch_of(t) + x];
  }
}

/// A tile takes all of a short axis, and then more of the other.
Transposition::Side side_of(Index size, Index other_size, Index stride) {
  constexpr Index side = 64;
  const Index tile = std::min(size, side * std::max<Index>(side / 2 / other_size, 1));
  return {static_cast<unsigned>(size), Divisor(tile), Divisor(ceil_div(size, tile)), stride};
}

std::optional<Transposition> plan_transposition(const LoopShape& shape) {
  constexpr Index least_tile = 128;
  const LoopAxes axes(shape);
  const auto innermost_of = [&](int k) {
    return std::ranges::find(axes.all(), 1, [k](const LoopAxis& axis) { return axis.strides[k]; });
  };
  const auto read = innermost_of(0);
  const auto written = innermost_of(1);
  if (read == axes.all().end() || written == axes.all().end() || read == written ||
      read->size * written->size < least_tile ||
      std::max(read->size, written->size) >= position_limit) {
    return std::nullopt;
  }
  Transposition t{side_of(read->size, written->size, read->strides[1]),
                  side_of(written->size, read->size, written->strides[0])};
  t.blocks = Index{t.read.tiles.size} * t.written.tiles.size;
  for (const LoopAxis& axis : axes.all()) {
    if (&axis == &*read || &axis == &*written) continue;
    t.blocks *= axis.size;
    if (t.blocks >= position_limit) return std::nullopt;
    t.sizes[t.rank] = Divisor(axis.size);
    t.from_strides[t.rank] = axis.strides[0];
    t.to_strides[t.rank++] = axis.strides[1];
  }
  return t;
}

LoopShape shape_of(DType from_type, const Layout& from, DType to_type, const Layout& to) {
  LoopShape shape{{from.rank},
                  2,
                  {{LoopOperand::Role::input, from_type}, {LoopOperand::Role::output, to_type}}};
  std::ranges::copy(from.sizes, shape.space.sizes);
  std::ranges::copy(from.strides, shape.list[0].strides);
  std::ranges::copy(to.strides, shape.list[1].strides);
  return shape;
}

}  // namespace

Copy::Copy(const LoopShape& shape)
    : from_type_(shape.list[0].type),
      to_type_(shape.list[1].type),
      transposition_(plan_transposition(shape)) {
  if (!transposition_) loop_ = Loop(copy_kernel(from_type_, to_type_), shape);
}

Copy::Copy(DType from_type, const Layout& from, DType to_type, const Layout& to)
    : Copy(shape_of(from_type, from, to_type, to)) {}

void Copy::run(cudaStream_t stream, const void* from, void* to, const BadIndex* guard) const {
  if (!transposition_) {
    std::byte* const ends[] = {static_cast<std::byte*>(const_cast<void*>(from)),
                               static_cast<std::byte*>(to)};
    return loop_.run({ends, stream, guard});
  }
  Transposition t = *transposition_;
  t.from = from;
  t.to = to;
  t.guard = guard;
  const Index bytes = Index{pitch_of(t)} * t.written.tile.size * size_of(to_type_);
  with_copied_types(from_type_, to_type_, [&]<class From, class To>(From, To) {
    launch(transpose<From, To>, {t.blocks, block_threads, bytes}, stream, t);
  });
}

}  // namespace etch::detail::cuda
