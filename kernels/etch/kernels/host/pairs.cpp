#include <etch/kernels/host/pairs.hpp>
#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host {
namespace {

/// Joins each two rows of a matrix into one of pairs.
struct Interleaving {
  std::uint32_t* to;
  Index out;
  const std::uint16_t* from;
  Index in;
  Index rows;
  Index columns;

  template <int Bytes>
  ETCH_INLINE static void run(const Interleaving& given) {
    const Interleaving job = given;  // which no store can change
    for (Index r = 0; r < job.rows; r += 2) {
      const std::uint16_t* const even = job.from + r * job.in;
      for_each_vector<Bytes / 4>(job.columns, [&]<int Lanes>(Index c) ETCH_LAMBDA {
        using Words = Vector<std::uint32_t, Lanes>;
        Vector<std::uint16_t, Lanes> low;
        Vector<std::uint16_t, Lanes> high{};
        load_vector(low, even + c);
        if (r + 1 < job.rows) load_vector(high, even + job.in + c);
        store_vector(job.to + r / 2 * job.out + c, __builtin_convertvector(low, Words) |
                                                       __builtin_convertvector(high, Words) << 16);
      });
    }
  }
};

}  // namespace

Pairs as_pairs(float* buffer, const void* from, Strides strides, Index count, Index depth) {
  if (strides.column == 1 && strides.row % 2 == 0 && depth % 2 == 0 &&
      reinterpret_cast<std::uintptr_t>(from) % alignof(float) == 0)
    return {static_cast<const float*>(from), strides.row / 2, 1};
  if (strides.row == 1) {
    const Index step = (ceil_div(count, 16) | 1) * 16;  // an odd number of cache lines
    clones<Interleaving, Interleaving>.active()({reinterpret_cast<std::uint32_t*>(buffer), step,
                                                 static_cast<const std::uint16_t*>(from),
                                                 strides.column, depth, count});
    return {buffer, 1, step};
  }
  const Index pairs = ceil_div(depth, 2);
  for (Index run = 0; depth % 2 == 1 && run < count; ++run) buffer[run * pairs + pairs - 1] = 0;
  copy_matrix(buffer, {2 * pairs, 1}, from, strides, count, depth, sizeof(std::uint16_t));
  return {buffer, pairs, 1};
}

}  // namespace etch::detail::host
