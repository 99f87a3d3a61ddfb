#include "ranks.hpp"

#include <algorithm>
#include <cstdio>
#include <numeric>

namespace etch::detail {
namespace {

/// MPI counts in `int`, so large arrays go in rounds. These also stay in cache.
constexpr Index round_bytes = Index{1} << 20;

/// Several arrays as one stream of elements.
class Stream {
 public:
  explicit Stream(std::span<const Index> counts) : counts_(counts) {}

  /// Calls `f(array, first element, place in this round, count)` for the next `wanted` elements.
  template <class F>
  void advance(Index wanted, const F& f) {
    for (Index done = 0; done < wanted;) {
      const Index count = std::min(wanted - done, counts_[array_] - first_);
      f(array_, first_, done, count);
      done += count;
      first_ += count;
      if (first_ < counts_[array_]) continue;
      ++array_;
      first_ = 0;
    }
  }

 private:
  std::span<const Index> counts_;
  std::size_t array_ = 0;
  Index first_ = 0;
};

}  // namespace

Ranks::Ranks()
    : job_(Job::start()),
      packed_(round_bytes / sizeof(double) + static_cast<std::size_t>(job_.size)),
      parts_(packed_.size()) {
  current = this;
}

Ranks::~Ranks() {
  current = nullptr;
  try {
    job_.end();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
}

/// After a failure in mid-call this rank leaves the job. The others may have finished the call and
/// changed their parameters, which would then differ from this rank's for good.
void Ranks::report(const std::exception& error, bool midway) {
  if (midway) {
    job_.leave("rank " + std::to_string(job_.rank) + " has thrown (" + error.what() + ")");
  } else {
    job_.fail_round(error.what());
  }
}

/// Each element is summed on one rank, in the order of the ranks. MPI_Allreduce would promise
/// neither that all get the same bits nor that a run repeats.
template <class Stored>
void Ranks::average_as(double share, std::span<const Index> counts, const std::byte* const* from,
                       std::byte* const* to) {
  using T = Computed<Stored>;
  T* const packed = reinterpret_cast<T*>(packed_.data());
  T* const parts = reinterpret_cast<T*>(parts_.data());
  const Index size = job_.size;
  const auto factor = static_cast<T>(share);
  Stream source(counts);
  Stream target(counts);
  for (Index left = std::reduce(counts.begin(), counts.end()); left > 0;) {
    const Index count = std::min(left, round_bytes / Index{sizeof(T)});
    const Index each = ceil_div(count, size);
    const auto bytes = static_cast<int>(each * Index{sizeof(T)});
    source.advance(count, [&](std::size_t array, Index first, Index place, Index length) {
      const Stored* values = reinterpret_cast<const Stored*>(from[array]) + first;
      if (share == 0) {
        std::fill_n(packed + place, length, T{});
        return;
      }
#pragma omp simd
      for (Index i = 0; i < length; ++i) packed[place + i] = factor * values[i];
    });
    std::fill(packed + count, packed + each * size, T{});
    job_.use_mpi("MPI_Alltoall", [&](MPI_Comm all) {
      return MPI_Alltoall(packed, bytes, MPI_BYTE, parts, bytes, MPI_BYTE, all);
    });
    for (Index other = 1; other < size; ++other) {
#pragma omp simd
      for (Index i = 0; i < each; ++i) parts[i] += parts[other * each + i];
    }
    job_.use_mpi("MPI_Allgather", [&](MPI_Comm all) {
      return MPI_Allgather(parts, bytes, MPI_BYTE, packed, bytes, MPI_BYTE, all);
    });
    target.advance(count, [&](std::size_t array, Index first, Index place, Index length) {
      std::copy_n(packed + place, length, reinterpret_cast<Stored*>(to[array]) + first);
    });
    left -= count;
  }
}

void Ranks::average(DType type, double weight, std::span<const Index> counts,
                    const std::byte* const* from, std::byte* const* to) {
  const double total = job_.agree(Job::Call::average, form_of(type, counts), weight);
  const double share = weight > 0 ? weight / total : 0;
  ParameterTypes::visit(type, [&]<class T>(T) { average_as<T>(share, counts, from, to); });
}

void Ranks::begin_broadcast(std::uint64_t form, int root) {
  job_.agree(Job::Call::broadcast, mix(form, root), 0);
  if (root < 0 || root >= job_.size) {
    throw SharedError("broadcast: there is no rank " + std::to_string(root) + " among " +
                      std::to_string(job_.size));
  }
}

void Ranks::broadcast(void* data, Index bytes, int root) {
  for (Index done = 0; done < bytes; done += round_bytes) {
    const auto count = static_cast<int>(std::min(round_bytes, bytes - done));
    job_.use_mpi("MPI_Bcast", [&](MPI_Comm all) {
      return MPI_Bcast(static_cast<std::byte*>(data) + done, count, MPI_BYTE, root, all);
    });
  }
}

}  // namespace etch::detail
