// The pools and axis maps do the same to each line of an array [outer, cells, inner]. A thread
// takes one cell of four lines, which share its index arithmetic.
#pragma once

#include <algorithm>
#include <etch/kernels/cuda/chunk.cuh>
#include <etch/kernels/cuda/context.hpp>

namespace etch::detail::cuda {

inline constexpr int bundle_lines = 4;

template <class T>
using Four = Chunk<T, bundle_lines>;

/// Four lines of an array.
template <class T>
struct Bundle {
  using Element = std::remove_const_t<T>;

  T* first;
  Index stride;  // from cell to cell
  Spacing spacing;

  [[nodiscard]] ETCH_DEVICE Four<Element> load(Index cell) const {
    return load_chunk<Element, bundle_lines>(first + cell * stride, spacing);
  }
  ETCH_DEVICE void store(Index cell, const Four<Element>& values) const {
    store_chunk(first + cell * stride, spacing, values);
  }
};

/// A bundle's lines are neighbours along `inner`, if they are then 16 aligned bytes of floats.
/// Otherwise each is from another quarter of `outer`, and threads lie side by side in memory.
class Bundles {
 public:
  Bundles(Index outer, Index inner, std::initializer_list<const void*> arrays)
      : outer_(outer),
        inner_(inner),
        quarter_(ceil_div(outer, bundle_lines)),
        along_inner_(
            inner % bundle_lines == 0 &&
            std::ranges::all_of(arrays, [](const void* array) { return is_aligned(array, 16); })) {}

  // The number of bundles along each of those axes.
  [[nodiscard]] Index outer() const { return along_inner_ ? outer_ : quarter_; }
  [[nodiscard]] Index inner() const { return along_inner_ ? inner_ / bundle_lines : inner_; }

  template <class T>
  [[nodiscard]] ETCH_DEVICE Bundle<T> at(T* array, Index cells, Index outer, Index inner) const {
    const Index line = cells * inner_;
    if (along_inner_)
      return {array + outer * line + inner * bundle_lines, inner_, {sizeof(T), bundle_lines, true}};
    int count = 1;
#pragma unroll
    for (int j = 1; j < bundle_lines; ++j) count += outer + j * quarter_ < outer_ ? 1 : 0;
    return {
        array + outer * line + inner, inner_, {quarter_ * line * Index{sizeof(T)}, count, false}};
  }

 private:
  Index outer_;
  Index inner_;
  Index quarter_;
  bool along_inner_;
};

}  // namespace etch::detail::cuda
