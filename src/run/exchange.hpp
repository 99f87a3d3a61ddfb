// The mean of a bucket of arrays across processes. The core knows only this much of MPI.
#pragma once

#include <array>
#include <etch/error.hpp>
#include <etch/kernels/dtype.hpp>
#include <span>

#include "../program/program.hpp"

namespace etch::detail {

/// An error that every process throws together.
class SharedError : public Error {
 public:
  using Error::Error;
};

/// Whether a plan holds a mean across processes.
bool has_exchange(dsl::PlanView plan);

class Peers {
 public:
  /// Set while there is an `mpi::World`.
  static inline Peers* current = nullptr;

  /// Throws if there is none.
  static Peers& required();

  /// How often this thread has met the other processes.
  static inline thread_local Index rounds_begun = 0;

  /// Makes a call for which the other processes wait, so that if it throws, they throw too. With a
  /// `plan`, they wait only if that has an exchange.
  template <class F>
  static void report_failure_of(const F& call, const dsl::PlanView* plan = nullptr) {
    const Index before = rounds_begun;
    try {
      call();
    } catch (const SharedError&) {
      throw;
    } catch (const std::exception& error) {
      if ((plan == nullptr || has_exchange(*plan)) && current != nullptr)
        current->report(error, rounds_begun > before);
      throw;
    }
  }

  Peers() = default;
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  virtual ~Peers() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Whether a process has left the job, so that no later call can succeed.
  [[nodiscard]] virtual bool has_ended() const = 0;

  using Note = std::array<Index, 2>;

  /// Every process's note, if all make this call with the same `form`. Otherwise none, and the
  /// other calls go on to meet this process's next one.
  virtual std::vector<Note> gather(std::uint64_t form, const Note& own) = 0;

  /// All processes must have agreed on this call.
  virtual void broadcast(void* data, Index bytes, int root) = 0;

  /// Writes the weighted mean of each array. The arrays of `from` and `to` may be the same.
  virtual void average(DType type, double weight, std::span<const Index> counts,
                       const std::byte* const* from, std::byte* const* to) = 0;

  /// Tells the others that a call has thrown: before its first exchange, or else `midway`.
  virtual void report(const std::exception& error, bool midway) = 0;
};

constexpr std::uint64_t mix(std::uint64_t hash, Index number) {
  return (hash ^ static_cast<std::uint64_t>(number)) * 0x100000001b3 + 1;
}

/// A hash of what travels, by which the processes know that they agree.
std::uint64_t form_of(DType type, std::span<const Index> counts);

/// A step's inputs are the weight and then the arrays, and its outputs their means. All their
/// extents are static.
struct Bucket {
  DType type = DType::f32;
  std::vector<Index> counts;
};

Bucket bucket_of(const Program& program, const Work& work);

/// A mean may take the memory of its array. An exchange fails if another process has.
inline Contract exchange_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {.overwrites = 1, .may_fail = true};
}

}  // namespace etch::detail
