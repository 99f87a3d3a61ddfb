#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/random_fill.hpp>

namespace etch::detail::host {

void random_fill(DType type, Distribution distribution, Index seed, Index draw, void* output,
                 Index count, int threads) {
  const auto fill = [&]<class T>(T* values) {
    parallel_for(threads_for_elements(threads, 16 * count), count,
                 [&](Index begin, Index end, int) {
                   for (Index i = begin; i < end; ++i)
                     values[i] = random_element<T>(distribution, seed, draw, i);
                 });
  };
  if (type == DType::f32) fill(static_cast<float*>(output));
  if (type == DType::f64) fill(static_cast<double*>(output));
}

}  // namespace etch::detail::host
