// The mean of a bucket of arrays across processes. The core knows only this much of MPI.
#pragma once

#include <etch/kernels/dtype.hpp>
#include <span>

#include "program.hpp"

namespace etch::detail {

/// An exchange travels in buckets of about this many bytes.
inline constexpr Index bucket_bytes = Index{16} << 20;

class Peers {
 public:
  /// Set while there is an `mpi::World`.
  static inline Peers* current = nullptr;

  /// Throws if there is none.
  static Peers& required();

  Peers() = default;
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;
  virtual ~Peers() = default;

  /// Writes the weighted mean of each array. The arrays of `from` and `to` may be the same.
  virtual void average(DType type, double weight, std::span<const Index> counts,
                       const std::byte* const* from, std::byte* const* to) = 0;
};

/// A step's inputs are the weight and then the arrays, and its outputs their means. All their
/// extents are static.
struct Bucket {
  DType type = DType::f32;
  std::vector<Index> counts;
};

Bucket bucket_of(const Program& program, const Work& work);

}  // namespace etch::detail
