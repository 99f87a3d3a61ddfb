#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/placed_slice.hpp>

namespace etch::detail::cuda {

void take_slice(const Context& context, const PlacedSlice& slice, const std::byte* whole,
                const Index* start, std::byte* part) {
  const Index run = slice.run_bytes();
  for_each_index(context, slice.outer * run, [=] __device__(Index i) {
    part[i] = whole[slice.run_at(i / run, *start) + i % run];
  });
}

void update_slice(const Context& context, const PlacedSlice& slice, const std::byte* whole,
                  const std::byte* part, const Index* start, std::byte* output) {
  const BadIndex* guard = context.bad_index;
  const Index run = slice.run_bytes();
  for_each_index(context, output == whole ? 0 : slice.whole_bytes(), [=] __device__(Index i) {
    if (guard->raised == 0) output[i] = whole[i];
  });
  for_each_index(context, slice.outer * run, [=] __device__(Index i) {
    if (guard->raised == 0) output[slice.run_at(i / run, *start) + i % run] = part[i];
  });
}

}  // namespace etch::detail::cuda
