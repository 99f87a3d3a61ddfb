// How a device's thread finds its elements of a loop's operands.
#pragma once

#include <etch/kernels/cuda/loop.hpp>

namespace etch::detail::cuda {

/// A kernel's copy of a call on `Count` operands.
template <int Count>
struct LoopArguments {
  LoopGrid grid;
  std::byte* data[Count];
  Index strides[max_rank][Count];

  explicit LoopArguments(const LoopCall& call) : grid(call.plan.grid) {
    for (int k = 0; k < Count; ++k) {
      data[k] = call.data[k];
      for (int a = 0; a < max_rank; ++a) strides[a][k] = call.plan.shape.list[k].strides[a];
    }
  }

  /// Moves the offsets of the operands from `first_operand` on along axis `a`, and leaves the rest
  /// of the position for the other axes.
  template <int Own>
  __device__ __forceinline__ void step(Index (&offsets)[Own], int first_operand, Index& position,
                                       int a, int end) const {
    Index own = position;
    if (a + 1 < end) {
      position /= grid.sizes[a];
      own -= position * grid.sizes[a];
    }
#pragma unroll
    for (int k = 0; k < Own; ++k) offsets[k] += own * strides[a][first_operand + k];
  }

  /// Moves them to a position among the axes from `first` up to `end`.
  template <int Own>
  __device__ __forceinline__ void advance(Index (&offsets)[Own], int first_operand, Index position,
                                          int first, int end) const {
#pragma unroll 1
    for (int a = first; a < end; ++a) step(offsets, first_operand, position, a, end);
  }
};

/// One accumulator for each operand. Those that are not used cost nothing.
template <int Count>
struct Totals {
  double reals[Count];
  std::int64_t integers[Count];

  template <class T>
  __device__ __forceinline__ Widened<T>& of(int operand) {
    if constexpr (math::Real<Widened<T>>) {
      return reals[operand];
    } else {
      return integers[operand];
    }
  }

  /// Starts a reduction.
  template <Reducer R, class T>
  __device__ __forceinline__ void visit(int operand) {
    of<T>(operand) = identity_of<R, Widened<T>>();
  }
};

/// A fused function's access to its operands at one position.
template <int Count>
struct ThreadPosition {
  template <class T>
  using Value = T;

  std::byte* const* data;
  const Index (&offsets)[Count];
  Totals<Count>* totals;
  Index position;  // among those that are reduced

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T uniform(int operand) const {
    return *reinterpret_cast<const T*>(data[operand]);
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T load(int operand) const {
    return reinterpret_cast<const T*>(data[operand])[offsets[operand]];
  }

  template <Reducer R, class T>
  __device__ __forceinline__ void store(int operand, T value) const {
    if constexpr (R == Reducer::none) {
      reinterpret_cast<T*>(data[operand])[offsets[operand]] = value;
    } else {
      Widened<T>& total = totals->template of<T>(operand);
      total = combine<R>(total, static_cast<Widened<T>>(value));
    }
  }
};

}  // namespace etch::detail::cuda
