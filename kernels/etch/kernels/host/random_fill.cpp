#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/random_fill.hpp>

namespace etch::detail::host {

void random_fill(DType type, Distribution distribution, Index seed, Index draw, void* output,
                 Index count, int threads) {
  RealTypes::visit(type, [&]<class T>(T) {
    T* values = static_cast<T*>(output);
    parallel_for(threads_for_elements(threads, 16 * count), count,
                 [&](Index begin, Index end, int) {
                   for (Index i = begin; i < end; ++i)
                     values[i] = random_element<T>(distribution, seed, draw, i);
                 });
  });
}

}  // namespace etch::detail::host
