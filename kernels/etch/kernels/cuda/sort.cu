// All elements are sorted by their keys, and then, stably, by their lines. So one long line uses
// the whole device, as many short ones do.
#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/pair_sort.hpp>
#include <etch/kernels/cuda/sort.hpp>

namespace etch::detail::cuda {
namespace {

using Word = PairSort::Word;

Index element_count(const AxisShape& lines) { return lines.outer * lines.size * lines.inner; }

}  // namespace

Index argsort_scratch_bytes(const SortShape& shape) {
  return PairSort::scratch_bytes(element_count(shape.lines));
}

template <class T>
void sort_by_key(const Context& context, const SortShape& shape, const T* input, PairSort& pairs) {
  Word* keys = pairs.keys;
  Word* elements = pairs.values;
  for_each_cell(context, {element_count(shape.lines)}, [=] __device__(Index i) {
    keys[i] = sort_key(input[i], shape.descending);
    elements[i] = static_cast<Word>(i);
  });
  pairs.sort(context, std::numeric_limits<SortKey<T>>::max());
}

void sort_by_line(const Context& context, const AxisShape& lines, PairSort& pairs) {
  Word* keys = pairs.keys;
  const Word* elements = pairs.values;
  for_each_cell(context, {element_count(lines)}, [=] __device__(Index i) {
    const auto at = static_cast<Index>(elements[i]);
    keys[i] = static_cast<Word>(at / lines.inner / lines.size * lines.inner + at % lines.inner);
  });
  pairs.sort(context, static_cast<Word>(lines.outer * lines.inner - 1));
}

void argsort(const Context& context, DType type, const SortShape& shape, const void* input,
             Index* positions, std::byte* scratch) {
  const AxisShape lines = shape.lines;
  const Index line_count = lines.outer * lines.inner;
  if (line_count * shape.kept == 0) return;
  PairSort pairs(element_count(lines), scratch);
  ComputedTypes::visit(
      type, [&]<class T>(T) { sort_by_key(context, shape, static_cast<const T*>(input), pairs); });
  if (line_count > 1) sort_by_line(context, lines, pairs);
  const Word* elements = pairs.values;
  for_each_cell(context, {lines.outer, shape.kept, lines.inner},
                [=] __device__(Index outer, Index place, Index inner) {
                  const auto at = static_cast<Index>(
                      elements[(outer * lines.inner + inner) * lines.size + place]);
                  positions[(outer * shape.kept + place) * lines.inner + inner] =
                      at / lines.inner % lines.size;
                });
}

}  // namespace etch::detail::cuda
