// NCCL's link between the devices of several processes.
#pragma once

#include <array>
#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/dtype.hpp>
#include <memory>

namespace etch::detail::cuda {

/// It is never closed but by `abort`: NCCL would wait for every graph that has used it to be
/// destroyed.
class Communicator {
 public:
  /// What one rank makes, and all join.
  using Invitation = std::array<char, 128>;

  /// False if etch was built without NCCL. Nothing else here may be called then.
  static const bool is_built;

  static Invitation invite();

  /// All ranks call it, each on its current device. Null if two of them share a device.
  static std::unique_ptr<Communicator> join(const Invitation& invitation, int rank, int size);

  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  /// Replaces floats or doubles by their sums over the ranks, with the same bits on all.
  virtual void sum(DType type, void* data, Index count, cudaStream_t stream) = 0;

  /// Null, unless the link has broken.
  [[nodiscard]] virtual const char* failure() = 0;

  /// Ends the kernels that wait for other ranks.
  virtual void abort() = 0;
};

}  // namespace etch::detail::cuda
