// Measures how fast this machine's cores multiply floats and read memory, with the threads and the
// instruction set that etch would use. It prints one JSON line.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <etch/etch.hpp>
#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/vectors.hpp>

namespace {

using namespace etch::detail;
using namespace etch::detail::host;

struct Job {
  const float* values;
  Index count;
  float* total;  // so that the work cannot be left out
};

/// Takes `count` multiply-adds, in a register tile on random numbers. Zeros would need less power,
/// and let the cores run faster than any real product does.
struct Multiply {
  template <int Bytes>
  ETCH_INLINE static void run(const Job& job) {
    constexpr Index lanes = Bytes / 4;
    constexpr Index rows = 6;
    constexpr Index vectors = Bytes == 64 ? 4 : 2;
    constexpr Index depth = 64;
    using V = Vector<float, lanes>;
    V sums[rows][vectors] = {};
    for (Index done = 0; done < job.count; done += depth * rows * vectors * lanes) {
      for (const float* at = job.values; at != job.values + depth * 64; at += 64) {
        V right[vectors];
        ETCH_UNROLL
        for (Index v = 0; v < vectors; ++v) load_vector(right[v], at + v * lanes);
        ETCH_UNROLL
        for (Index r = 0; r < rows; ++r) {
          V left;
          math::broadcast<Bytes>(left, at[64 + r]);
          ETCH_UNROLL
          for (Index v = 0; v < vectors; ++v) sums[r][v] += left * right[v];
        }
      }
    }
    V total{};
    ETCH_UNROLL
    for (Index k = 0; k < rows * vectors; ++k) total += sums[k / vectors][k % vectors];
    for (Index lane = 0; lane < lanes; ++lane) *job.total += total[lane];
  }
};

/// Reads `count` floats, as some streams side by side.
template <Index Streams>
struct Read {
  template <int Bytes>
  ETCH_INLINE static void run(const Job& job) {
    constexpr Index lanes = Bytes / 4;
    constexpr Index ahead = 1024;
    const Index length = job.count / Streams;
    Vector<float, lanes> sums[Streams] = {};
    for (Index at = 0; at < length; at += lanes) {
      ETCH_UNROLL
      for (Index s = 0; s < Streams; ++s) {
        Vector<float, lanes> next;
        load_vector(next, job.values + s * length + at);
        __builtin_prefetch(job.values + s * length + std::min(at + ahead, length - 1));
        sums[s] += next;
      }
    }
    for (Index k = 0; k < Streams * lanes; ++k) *job.total += sums[k / lanes][k % lanes];
  }
};

/// The median rate per second, where each thread does `count` of something.
template <class Kernel>
double rate(const float* values, Index count, Index stride) {
  using Clock = std::chrono::steady_clock;
  const int threads = default_threads();
  std::vector<float> totals(static_cast<std::size_t>(threads));
  std::vector<double> seconds;
  for (int round = 0; round < 21; ++round) {
    const auto start = Clock::now();
    parallel_for(threads, threads, [&](Index begin, Index end, int) {
      for (Index k = begin; k < end; ++k)
        clones<Kernel, Job>.active()({values + k * stride, count, totals.data() + k});
    });
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return static_cast<double>(threads * count) / seconds[seconds.size() / 2];
}

}  // namespace

int main() {
  constexpr Index floats = Index{1} << 28;  // far more than a cache holds
  etch::Rng rng{0};
  const auto numbers = etch::eval(etch::uniform<etch::Tensor<float, int{floats}>>(rng) - 0.5);
  const float* values = numbers.values().data();
  const Index share = floats / default_threads() / 64 * 64;
  const double read =
      std::max({rate<Read<1>>(values, share, share), rate<Read<2>>(values, share, share),
                rate<Read<4>>(values, share, share)});
  std::printf(R"({"multiply_adds_per_s": %.4g, "bytes_per_s": %.4g})"
              "\n",
              rate<Multiply>(values, Index{1} << 31, 0), 4 * read);
}
