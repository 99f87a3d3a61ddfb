// Choosing samples along a tensor's first axis, on the host.
#pragma once

#include <etch/random.hpp>
#include <vector>

namespace etch::detail {

template <class T, auto First, auto... Rest>
Tensor<T, batch, Rest...> as_batch(const Tensor<T, First, Rest...>&);

/// `X` with `batch` as its first extent.
template <class X>
using BatchOf = decltype(as_batch(std::declval<const X&>()));

void copy_rows(Handle& to, const TensorInfo& to_info, const Handle& from,
               const TensorInfo& from_info, std::span<const Index> rows);

template <class X>
BatchOf<X> take_rows(const X& x, std::span<const Index> rows) {
  BatchOf<X> result;
  copy_rows(Access::handle(result), info_for<BatchOf<X>>(), Access::handle(x), info_for<X>(), rows);
  return result;
}

/// The numbers of the samples, shuffled if there is a generator. Throws unless each tensor has as
/// many, and the batch size is at least 1.
std::vector<Index> sample_order(std::initializer_list<Index> counts, Index batch_size, Rng* rng);

}  // namespace etch::detail
