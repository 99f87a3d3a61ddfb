#include <algorithm>
#include <etch/kernels/cuda/arrival.cuh>
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/totals.cuh>

namespace etch::detail::cuda {

Loop argmax_loop(DType type, const AxisShape& shape) {
  using Role = LoopOperand::Role;
  return {argmax_kernel(type),
          {{3, {shape.outer, shape.size, shape.inner}, 2},
           3,
           {{Role::input, type, Reducer::none, {shape.size * shape.inner, shape.inner, 1}},
            {Role::output, DType::i64, Reducer::max, {shape.inner, 0, 1}},
            {Role::input, DType::u8, Reducer::none, {0, 1, 0}}}}};
}

/// A long running total of floats needs more digits than a float has.
struct RunningFloat : PreciseSum {
  [[nodiscard]] ETCH_DEVICE float result() const { return rounded(); }
};

/// Long lines are cut into parts whose totals are found first. Unlike CUB's scan, this adds floats
/// in the same order in every run.
template <class T>
void cumsum_of(const Context& context, const AxisShape& shape, bool reverse, const T* input,
               T* output, std::byte* scratch) {
  using Running =
      std::conditional_t<std::is_same_v<T, float>, RunningFloat, Total<Reducer::sum, T>>;
  const Index lines = shape.outer * shape.inner;
  if (lines == 0) return;
  const auto root = static_cast<Index>(std::sqrt(static_cast<double>(shape.size)));
  const Index parts = shape.size <= 64 ? 1 : std::min(root, ceil_div(full_device, lines));
  const Index length = ceil_div(shape.size, parts);
  auto* totals = reinterpret_cast<Running*>(scratch);
  for (int writes = parts > 1 ? 0 : 1; writes < 2; ++writes) {
    for_each_cell(context, {parts, shape.outer, shape.inner},
                  [=] __device__(Index part, Index outer, Index inner) {
                    const Index line = outer * shape.inner + inner;
                    const Index corner = outer * shape.size * shape.inner + inner;
                    Running total;
#pragma unroll 1
                    for (Index earlier = 0; writes != 0 && earlier < part; ++earlier)
                      total.merge(totals[earlier * lines + line]);
#pragma unroll 1
                    for (Index step = part * length;
                         step < (part + 1) * length && step < shape.size; ++step) {
                      const Index at =
                          corner + (reverse ? shape.size - 1 - step : step) * shape.inner;
                      total.add(input[at]);
                      if (writes != 0) output[at] = total.result();
                    }
                    if (writes == 0) totals[part * lines + line] = total;
                  });
  }
}

void cumsum(const Context& context, DType type, const AxisShape& shape, bool reverse,
            const void* input, void* output, std::byte* scratch) {
  ComputedTypes::visit(type, [&]<class T>(T) {
    cumsum_of(context, shape, reverse, static_cast<const T*>(input), static_cast<T*>(output),
              scratch);
  });
}

/// Each index moves `words` words.
template <class Word>
void gather_words(const Context& context, const Lookup& shape, Index words, const Word* table,
                  const Index* indices, Word* output) {
  const AxisShape lines = shape.table;
  const Index picks = shape.picks;
  for_each_cell(context, {lines.outer, picks, lines.inner, words},
                [=] __device__(Index outer, Index pick, Index inner, Index word) {
                  const Index at = (outer * picks + pick) * lines.inner + inner;
                  const Index cell = (outer * lines.size + indices[at]) * lines.inner + inner;
                  // In an empty table, even 0 is out of range.
                  output[at * words + word] = lines.size > 0 ? table[cell * words + word] : Word{};
                });
}

void gather(const Context& context, DType type, const Lookup& shape, const void* table,
            const Index* indices, void* output) {
  const Index bytes = shape.width * size_of(type);
  with_widest_word(bytes, {table, output}, [&]<class Word>(Word) {
    gather_words(context, shape, bytes / Index{sizeof(Word)}, static_cast<const Word*>(table),
                 indices, static_cast<Word*>(output));
  });
}

struct RangeCheck {
  const Index* indices;
  Index* output;
  Index count;
  Index limit;
  int role;
  BadIndex* bad_index;
  BadIndex* report;
};

__global__ void check_range(RangeCheck check) {
  BadIndex& bad = *check.bad_index;
  const Index threads = gridDim.x * blockDim.x;
#pragma unroll 1
  for (Index i = blockIdx.x * blockDim.x + threadIdx.x; i < check.count; i += threads) {
    const Index index = check.indices[i];
    const bool inside = index >= 0 && index < check.limit;
    check.output[i] = inside ? index : 0;
    if (!inside) atomicMax(&bad.from_end, static_cast<unsigned long long>(check.count - i));
  }
  if (!arrives_last(&bad.arrivals, gridDim.x) || threadIdx.x != 0) return;
  if (bad.from_end == 0 || bad.raised != 0) return;
  bad = {0, check.indices[check.count - static_cast<Index>(bad.from_end)], check.limit, check.role,
         1};
  *check.report = bad;
}

void check_indices(const Context& context, const Index* indices, Index count, Index limit, int role,
                   Index* output) {
  const Index blocks = ceil_div(std::min(count, full_device), block_threads);
  launch(check_range, {blocks, block_threads}, context.stream,
         {indices, output, count, limit, role, context.bad_index, context.report});
}

template <class T>
void fill_of(const Context& context, Distribution distribution, const Index* seed,
             const Index* draw, T* output, Index count) {
  for_each_cell(context, {count}, [=] __device__(Index i) {
    output[i] = random_element<T>(distribution, *seed, *draw, i);
  });
}

void random_fill(const Context& context, DType type, Distribution distribution, const Index* seed,
                 const Index* draw, void* output, Index count) {
  RealTypes::visit(type, [&]<class T>(T) {
    fill_of(context, distribution, seed, draw, static_cast<T*>(output), count);
  });
}

}  // namespace etch::detail::cuda
