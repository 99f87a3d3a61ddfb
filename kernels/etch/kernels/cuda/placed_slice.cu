#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/placed_slice.hpp>

namespace etch::detail::cuda {

/// Copies a slice out of the whole array, or into it. Without a `start`, that is 0.
template <class Word>
void move_words(const Context& context, const PlacedSlice& slice, const Index* start, bool takes,
                const Word* from, Word* to, const BadIndex* guard) {
  const Index cell = slice.cell_bytes / Index{sizeof(Word)};
  const Index run = slice.count * cell;
  for_each_cell(context, {slice.outer, run}, [=] __device__(Index outer, Index word) {
    if (guard != nullptr && guard->raised != 0) return;
    const Index in_part = outer * run + word;
    const Index in_whole = (outer * slice.size + (start != nullptr ? *start : 0)) * cell + word;
    to[takes ? in_part : in_whole] = from[takes ? in_whole : in_part];
  });
}

void move_slice(const Context& context, const PlacedSlice& slice, const Index* start, bool takes,
                const void* from, void* to, const BadIndex* guard) {
  with_widest_word(slice.cell_bytes, {from, to}, [&]<class Word>(Word) {
    move_words(context, slice, start, takes, static_cast<const Word*>(from), static_cast<Word*>(to),
               guard);
  });
}

void take_slice(const Context& context, const PlacedSlice& slice, const std::byte* whole,
                const Index* start, std::byte* part) {
  move_slice(context, slice, start, true, whole, part, nullptr);
}

void update_slice(const Context& context, const PlacedSlice& slice, const std::byte* whole,
                  const std::byte* part, const Index* start, std::byte* output,
                  const BadIndex* guard) {
  if (output != whole)
    move_slice(context, {1, 1, 1, slice.whole_bytes()}, nullptr, true, whole, output, guard);
  move_slice(context, slice, start, false, part, output, guard);
}

}  // namespace etch::detail::cuda
