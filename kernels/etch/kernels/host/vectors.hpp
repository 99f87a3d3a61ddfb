// Plain vectors for the kernels that clones.hpp compiles. They pass by reference, since a function
// without a target of its own may not take a wide one by value.
#pragma once

#include <etch/kernels/host/clones.hpp>
#include <utility>

/// For the lambdas of such kernels, which must be inlined to get their instruction set.
#define ETCH_LAMBDA __attribute__((always_inline))

namespace etch::detail::host {

template <class T, int Count>
using Vector = typename math::VectorOf<T, Count>::Aligned;

template <class V, class T>
ETCH_INLINE void load_vector(V& to, const T* from) {
  to = *reinterpret_cast<const typename math::VectorOf<T, sizeof(V) / sizeof(T)>::Loose*>(from);
}

template <class V, class T>
ETCH_INLINE void store_vector(T* to, const V& from) {
  *reinterpret_cast<typename math::VectorOf<T, sizeof(V) / sizeof(T)>::Loose*>(to) = from;
}

/// Calls `f.operator()<lanes>(first)` to cover `count` elements: with `Lanes`, and then with fewer.
/// `count` is a multiple of `Least`.
template <int Lanes, int Least = 1, class F>
ETCH_INLINE void for_each_vector(Index count, const F& f, Index first = 0) {
  constexpr int lanes = Lanes > Least ? Lanes : Least;
  for (; first + lanes <= count; first += lanes) f.template operator()<lanes>(first);
  if constexpr (Lanes > Least) for_each_vector<(Lanes > 4 ? 4 : 1), Least>(count, f, first);
}

/// Calls `f.operator()<lanes>()` with the most lanes, up to `Lanes`, that `count` elements fill.
template <int Lanes, class F>
ETCH_INLINE void with_filled_vector(Index count, const F& f) {
  if constexpr (Lanes > 1) {
    if (count < Lanes) return with_filled_vector<(Lanes > 4 ? Lanes / 2 : 1)>(count, f);
  }
  f.template operator()<Lanes>();
}

/// Swaps the blocks of `Block` lanes that lie off the diagonal of two rows.
template <int Block, class V, int... I>
ETCH_INLINE void swap_blocks(V& a, V& b, std::integer_sequence<int, I...> /*lanes*/) {
  constexpr int n = sizeof...(I);
  const V first = __builtin_shufflevector(a, b, ((I & Block) != 0 ? n + I - Block : I)...);
  b = __builtin_shufflevector(a, b, ((I & Block) != 0 ? n + I : I + Block)...);
  a = first;
}

/// Transposes a square of as many vectors as each has lanes.
template <class V, int N, int Block = N / 2>
ETCH_INLINE void transpose_vectors(V (&rows)[N]) {
  if constexpr (Block > 0) {
    ETCH_UNROLL
    for (int r = 0; r < N; ++r) {
      if ((r & Block) == 0)
        swap_blocks<Block>(rows[r], rows[r | Block], std::make_integer_sequence<int, N>{});
    }
    transpose_vectors<V, N, Block / 2>(rows);
  }
}

}  // namespace etch::detail::host
