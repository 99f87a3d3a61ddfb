#include <algorithm>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/rows.hpp>
#include <etch/kernels/host/vectors.hpp>

namespace etch::detail::host {
namespace {

/// Adds the picks of the table's rows from `begin` up to `end`.
template <class T>
struct Share {
  RowLookup shape;
  const T* values;
  const std::int64_t* indices;
  const T* weights;
  T* table;
  Index begin;
  Index end;

  template <int Bytes>
  ETCH_INLINE static void run(const Share& given) {
    const Share job = given;  // which no store can change
    constexpr Index block = 256;
    for (Index first = 0; first < job.shape.picks; first += block) {
      Index own[block];  // listed first, since a branch on each would be hard to foresee
      Index count = 0;
      for (Index p = first; p < std::min(first + block, job.shape.picks); ++p) {
        own[count] = p;
        count += static_cast<std::size_t>(job.indices[p] - job.begin) <
                         static_cast<std::size_t>(job.end - job.begin)
                     ? 1
                     : 0;
      }
      with_filled_vector<Bytes / sizeof(T)>(job.shape.width, [&]<int Lanes>() ETCH_LAMBDA {
        for (Index k = 0; k < count; ++k) job.add<Lanes>(own[k]);
      });
    }
  }

  /// The last vector may reach back, so it is added first and stored last.
  template <int Lanes>
  ETCH_INLINE void add(Index pick) const {
    T* const row = table + indices[pick] * shape.width;
    const T weight = weights == nullptr ? 1 : weights[pick];
    const auto sum_at = [&](Vector<T, Lanes>& sum, Index column) ETCH_LAMBDA {
      Vector<T, Lanes> term;
      load_vector(sum, row + column);
      load_vector(term, values + pick * shape.width + column);
      sum += term * weight;
    };
    Vector<T, Lanes> last;
    sum_at(last, shape.width - Lanes);
    for (Index column = 0; column < shape.width - Lanes; column += Lanes) {
      Vector<T, Lanes> sum;
      sum_at(sum, column);
      store_vector(row + column, sum);
    }
    store_vector(row + shape.width - Lanes, last);
  }
};

}  // namespace

void take_rows(const RowLookup& shape, const std::byte* table, const std::int64_t* indices,
               std::byte* output, int threads) {
  const Index width = shape.width;
  parallel_for(threads_for_elements(threads, shape.picks * width / 4), shape.picks,
               [&](Index begin, Index end, int) {
                 for (Index p = begin; p < end; ++p) {
                   std::copy_n(table + indices[p] * width, width, output + p * width);
                 }
               });
}

/// Threads share out the table's rows, so each row is summed in the order of the picks. Each share
/// looks at all of those.
template <class T>
void add_rows(const TappedRows& shape, const T* values, const std::int64_t* indices,
              const T* weights, T* table, int threads) {
  const Index width = shape.width;
  if (width == 0) return;
  const Index lines = shape.images * shape.taps;
  threads = threads_for_elements(threads, (lines * shape.points + shape.rows) * width);
  const Index shares = std::min(shape.rows, threads * std::clamp<Index>(width / 64, 1, 8));
  parallel_for(threads, shares, [&](Index first, Index last, int) {
    const Index begin = shape.rows * first / shares;
    const Index end = shape.rows * last / shares;
    std::fill(table + begin * width, table + end * width, T{});
    for (Index line = 0; line < lines; ++line) {
      const Index at = line * shape.points;
      clones<Share<T>, Share<T>>.active()({{shape.rows, width, shape.points},
                                           values + line / shape.taps * shape.points * width,
                                           indices + at,
                                           weights == nullptr ? nullptr : weights + at,
                                           table,
                                           begin,
                                           end});
    }
  });
}

template void add_rows(const TappedRows&, const float*, const std::int64_t*, const float*, float*,
                       int);
template void add_rows(const TappedRows&, const double*, const std::int64_t*, const double*,
                       double*, int);

}  // namespace etch::detail::host
