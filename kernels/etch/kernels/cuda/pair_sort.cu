#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <etch/kernels/cuda/pair_sort.hpp>

namespace etch::detail::cuda {
namespace {

using Word = PairSort::Word;
using Arrays = cub::DoubleBuffer<Word>;

Index array_bytes(Index count) { return round_up(count * Index{sizeof(Word)}, 256); }

/// Without `room`, it only gives the bytes that it needs there.
std::size_t run(void* room, std::size_t bytes, Arrays& keys, Arrays& values, Index count, int bits,
                cudaStream_t stream) {
  forget_last_error();
  check(cub::DeviceRadixSort::SortPairs(room, bytes, keys, values, count, 0, bits, stream),
        "sorting");
  return bytes;
}

/// Enough for keys of any length.
std::size_t room_bytes(Index count) {
  Arrays none;
  return run(nullptr, 0, none, none, count, 8 * sizeof(Word), nullptr);
}

}  // namespace

Index PairSort::scratch_bytes(Index count) {
  return 4 * array_bytes(count) + static_cast<Index>(room_bytes(count));
}

PairSort::PairSort(Index count, std::byte* scratch)
    : keys(reinterpret_cast<Word*>(scratch)),
      values(reinterpret_cast<Word*>(scratch + array_bytes(count))),
      count_(count),
      spare_keys_(reinterpret_cast<Word*>(scratch + 2 * array_bytes(count))),
      spare_values_(reinterpret_cast<Word*>(scratch + 3 * array_bytes(count))),
      room_(scratch + 4 * array_bytes(count)) {}

void PairSort::sort(const Context& context, Word largest) {
  Arrays both_keys(keys, spare_keys_);
  Arrays both_values(values, spare_values_);
  run(room_, room_bytes(count_), both_keys, both_values, count_,
      static_cast<int>(std::bit_width(largest | 1)), context.stream);
  keys = both_keys.Current();
  spare_keys_ = both_keys.Alternate();
  values = both_values.Current();
  spare_values_ = both_values.Alternate();
}

}  // namespace etch::detail::cuda
