// A fused function over operands of any strides, with or without reductions.
#pragma once

#include <etch/kernels/cuda/loop_grid.hpp>
#include <vector>

namespace etch::detail::cuda {

/// What a loop's shape does not say of an operand.
struct OperandUse {
  int buffer;  // any number that the operands in one buffer share
  Index offset = 0;
  bool outlives_loop = true;  // if not, an output is stored only where a later stage needs that
  bool is_narrow = false;     // as in `DeviceOperand`
};

/// The counters that a loop with reductions needs.
inline constexpr Index loop_arrivals = 512;

struct LoopCall {
  std::byte* const* data;
  cudaStream_t stream;
  const BadIndex* guard = nullptr;  // if there is one and it is raised, nothing is written
  std::byte* scratch = nullptr;
  unsigned* arrivals = nullptr;  // zeros, which no loop that may run at the same time has
};

/// A kernel at known sizes and strides. What it computes does not depend on the addresses.
class Loop {
 public:
  Loop() = default;

  /// `shape` has all the stages' operands, those of a tail with strides of 0 along the reduced
  /// axes. Without `uses`, each has a buffer of its own.
  Loop(const LoopKernel& kernel, const LoopShape& shape, std::span<const OperandUse> uses = {});

  /// It is one launch, unless blocks share the rows of several passes, or 32 bits do not count the
  /// positions.
  void run(const LoopCall& call) const;

  /// At any size.
  static Index scratch_bytes(const LoopKernel& kernel);

 private:
  bool cut_in_two(const LoopShape& shape, std::span<const OperandUse> uses);

  const LoopKernel* kernel_ = nullptr;
  LoopArguments<max_staged_operands> arguments_{};
  std::size_t operand_count_ = 0;
  int alignments_[max_staged_operands] = {};  // that whole chunks need
  Index shared_bytes_ = 0;
  bool writes_ = false;
  std::vector<Loop> halves_;  // of a loop that is too large; `strides[0]` then leads to the second
};

/// Several small loops of one function, whose operands follow each other in `call.data`.
void run_batch(const LoopKernel& kernel, std::span<const Index> counts, const LoopCall& call);

// The kernels that need no function of the user's. Each takes an input and an output.

/// A copy, which may also go between `float` and a 16-bit real.
const LoopKernel& copy_kernel(DType from, DType to);

const LoopKernel& reduction_kernel(Reducer reducer, DType type);

/// The position of the first maximum. A third operand of bytes is never read, and has a stride of 1
/// along the reduced axis.
const LoopKernel& argmax_kernel(DType type);

/// Adds its second input to its first, which are reals, and writes the third.
const LoopKernel& addition_kernel(DType type);

}  // namespace etch::detail::cuda
