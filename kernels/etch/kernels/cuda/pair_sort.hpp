#pragma once

#include <etch/kernels/cuda/context.hpp>

namespace etch::detail::cuda {

/// Pairs of a key and a value in scratch memory, which CUB's stable radix sort puts in order.
class PairSort {
 public:
  using Word = std::uint64_t;

  Word* keys;  // these two move with each sort
  Word* values;

  static Index scratch_bytes(Index count);

  PairSort(Index count, std::byte* scratch);

  /// No key is greater than `largest`.
  void sort(const Context& context, Word largest);

 private:
  Index count_;
  Word* spare_keys_;
  Word* spare_values_;
  std::byte* room_;  // CUB's own
};

}  // namespace etch::detail::cuda
