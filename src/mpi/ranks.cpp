#include "ranks.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

namespace etch::detail {
namespace {

/// MPI counts in `int`, so large arrays go in rounds. These also stay in cache.
constexpr Index round_bytes = Index{1} << 20;

void check(int status, const char* what) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw Error(std::string("mpi: ") + what +
              " failed: " + std::string(text, static_cast<std::size_t>(length)));
}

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

Ranks::Ranks() {
  int running = 0;
  int ended = 0;
  MPI_Initialized(&running);
  MPI_Finalized(&ended);
  if (current != nullptr || ended != 0) throw Error("mpi::World: a program may make only one");
  started_mpi_ = running == 0;
  int provided = 0;
  if (started_mpi_)
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread");
  check(MPI_Comm_dup(MPI_COMM_WORLD, &all_), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(all_, MPI_ERRORS_RETURN);
  MPI_Comm_rank(all_, &rank);
  MPI_Comm_size(all_, &size);
  MPI_Comm machine = MPI_COMM_NULL;
  check(MPI_Comm_split_type(all_, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine),
        "MPI_Comm_split_type");
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);
  intents_.resize(static_cast<std::size_t>(size));
  packed_.resize(static_cast<std::size_t>(round_bytes) / sizeof(double) +
                 static_cast<std::size_t>(size));
  parts_.resize(packed_.size());
  current = this;
}

/// After a fault MPI is left running: mpirun then fails the job as soon as this process exits, and
/// until then it can still print its own error.
Ranks::~Ranks() {
  current = nullptr;
  int ended = 0;
  MPI_Finalized(&ended);
  if (ended != 0 || broken_ || std::uncaught_exceptions() > 0) return;
  try {
    agree({Call::end, 0, 0});
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return;
  }
  MPI_Comm_free(&all_);
  if (started_mpi_) MPI_Finalize();
}

double Ranks::agree(const Intent& own) {
  if (broken_) throw Error("mpi: the job has already failed");
  broken_ = true;
  check(MPI_Allgather(&own, sizeof own, MPI_BYTE, intents_.data(), sizeof own, MPI_BYTE, all_),
        "MPI_Allgather");
  const auto doing = [&](std::size_t k) {
    constexpr const char* words[] = {" calls all_reduce_mean", " calls broadcast", " has ended"};
    return "rank " + std::to_string(k) + words[static_cast<int>(intents_[k].call)];
  };
  double total = 0;
  for (std::size_t k = 0; k < intents_.size(); ++k) {
    const Intent& other = intents_[k];
    if (other.call != intents_[0].call) throw Error("mpi: " + doing(k) + ", but " + doing(0));
    if (other.form != intents_[0].form)
      throw Error("mpi: " + doing(k) + " with other arguments than rank 0");
    if (!(other.weight >= 0 && std::isfinite(other.weight))) {
      throw Error("mpi: " + doing(k) + " with the weight " + std::to_string(other.weight));
    }
    total += other.weight;
  }
  broken_ = false;
  return total;
}

/// Each element is summed on one rank, in the order of the ranks. MPI_Allreduce would promise
/// neither that all get the same bits nor that a run repeats.
template <class T>
void Ranks::average_as(double share, std::span<const Index> counts, const std::byte* const* from,
                       std::byte* const* to) {
  T* const packed = reinterpret_cast<T*>(packed_.data());
  T* const parts = reinterpret_cast<T*>(parts_.data());
  const auto factor = static_cast<T>(share);
  Stream source(counts);
  Stream target(counts);
  for (Index left = std::reduce(counts.begin(), counts.end()); left > 0;) {
    const Index count = std::min(left, round_bytes / Index{sizeof(T)});
    const Index each = ceil_div(count, size);
    const auto bytes = static_cast<int>(each * Index{sizeof(T)});
    source.advance(count, [&](std::size_t array, Index first, Index place, Index length) {
      const T* values = reinterpret_cast<const T*>(from[array]) + first;
      if (share == 0) {
        std::fill_n(packed + place, length, T{});
        return;
      }
#pragma omp simd
      for (Index i = 0; i < length; ++i) packed[place + i] = factor * values[i];
    });
    std::fill(packed + count, packed + each * size, T{});
    check(MPI_Alltoall(packed, bytes, MPI_BYTE, parts, bytes, MPI_BYTE, all_), "MPI_Alltoall");
    for (Index other = 1; other < size; ++other) {
#pragma omp simd
      for (Index i = 0; i < each; ++i) parts[i] += parts[other * each + i];
    }
    check(MPI_Allgather(parts, bytes, MPI_BYTE, packed, bytes, MPI_BYTE, all_), "MPI_Allgather");
    target.advance(count, [&](std::size_t array, Index first, Index place, Index length) {
      std::copy_n(packed + place, length, reinterpret_cast<T*>(to[array]) + first);
    });
    left -= count;
  }
}

void Ranks::average(DType type, double weight, std::span<const Index> counts,
                    const std::byte* const* from, std::byte* const* to) {
  const std::uint64_t form =
      std::accumulate(counts.begin(), counts.end(), mix(0, size_of(type)), mix);
  const double total = agree({Call::average, form, weight});
  const double share = weight > 0 ? weight / total : 0;
  if (type == DType::f32) average_as<float>(share, counts, from, to);
  if (type == DType::f64) average_as<double>(share, counts, from, to);
}

void Ranks::begin_broadcast(std::uint64_t form, int root) {
  agree({Call::broadcast, mix(form, root), 0});
  if (root < 0 || root >= size) {
    throw Error("broadcast: there is no rank " + std::to_string(root) + " among " +
                std::to_string(size));
  }
}

void Ranks::broadcast(void* data, Index bytes, int root) {
  for (Index done = 0; done < bytes; done += round_bytes) {
    check(MPI_Bcast(static_cast<std::byte*>(data) + done,
                    static_cast<int>(std::min(round_bytes, bytes - done)), MPI_BYTE, root, all_),
          "MPI_Bcast");
  }
}

}  // namespace etch::detail
