// What the stages of one launch pass to each other through shared memory.
#pragma once

#include <etch/kernels/cuda/loop.hpp>

namespace etch::detail::cuda {

class LoopCache {
 public:
  /// Finds the inputs that an earlier stage has read or written at the same positions.
  LoopCache(const LoopKernel& kernel, const LoopShape& shape, std::span<const OperandUse> uses);

  /// Gives up whole rows, but not what there is one of for each.
  void drop_rows();
  void drop_all();

  /// Where the last array ends, if the first begins at `begin`.
  [[nodiscard]] Index end(const LoopGrid& grid, Index begin) const;

  /// Sets what `DeviceOperand` says of the cache, and which outputs are stored.
  void describe(const LoopGrid& grid, Index begin, DeviceOperand* operands) const;

  [[nodiscard]] bool has_rows() const;

 private:
  static constexpr int none = -1;

  struct Entry {
    int stage = 0;
    int element_bytes = 0;
    bool is_output = false;
    bool per_row = false;
    int source = none;      // for an input: the operand whose copy it reads
    int last_stage = none;  // for such a source: the last that reads its copy
  };

  [[nodiscard]] bool can_serve(int source, int reader) const;
  Index place(const LoopGrid& grid, Index begin, Index* offsets) const;

  const LoopShape& shape_;
  std::span<const OperandUse> uses_;
  int width_;
  int count_;
  Entry entries_[max_staged_operands];
};

}  // namespace etch::detail::cuda
