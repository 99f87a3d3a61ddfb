// A copy between any strides, which may also go between `float` and a 16-bit real.
#pragma once

#include <etch/kernels/cuda/loop.hpp>
#include <etch/kernels/layout.hpp>
#include <optional>

namespace etch::detail::cuda {

/// A copy whose two sides have different innermost axes. A block reads a tile along one of them,
/// and writes it along the other.
struct Transposition {
  /// Of one of those two axes.
  struct Side {
    unsigned size;
    Divisor tile;
    Divisor tiles;
    Index stride;  // on the side where it is not the innermost
  };

  Side read;
  Side written;
  int rank = 0;  // of the other axes
  Divisor sizes[max_rank];
  Index from_strides[max_rank];
  Index to_strides[max_rank];
  Index blocks;
  const void* from;
  void* to;
  const BadIndex* guard;
};

class Copy {
 public:
  Copy() = default;

  /// Its first operand goes to its second.
  explicit Copy(const LoopShape& shape);

  /// The layouts have the same sizes. Their offsets are left to the caller.
  Copy(DType from_type, const Layout& from, DType to_type, const Layout& to);

  /// If there is a `guard` and it is raised, nothing is written.
  void run(cudaStream_t stream, const void* from, void* to, const BadIndex* guard = nullptr) const;

 private:
  DType from_type_ = DType::f32;
  DType to_type_ = DType::f32;
  std::optional<Transposition> transposition_;
  Loop loop_;
};

}  // namespace etch::detail::cuda
