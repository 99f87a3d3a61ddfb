// What a loop's kernel is given: how its threads share the positions, and where its operands lie.
#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/cuda/divisor.hpp>
#include <etch/kernels/loop_shape.hpp>

namespace etch::detail::cuda {

inline constexpr int block_threads = 256;

/// No kind of total in totals.cuh is larger.
inline constexpr int largest_total_bytes = 16;

/// Where blocks share rows, there are at most so many blocks times rows of a block. Each reduction
/// has room for their totals in the scratch.
inline constexpr Index most_part_slots = 8192;
inline constexpr Index loop_parts_bytes = most_part_slots * 4 * largest_total_bytes;

/// The shared memory that CUB's reductions take.
inline constexpr int reduction_room_bytes = 256;

/// A position is one chunk of elements (chunk.cuh). The axes are merged where they can be, and
/// listed from the innermost in memory: first the kept ones, and then those that are reduced. A row
/// is all the positions that are reduced at one kept position.
struct LoopGrid {
  int kept_rank = 0;
  int rank = 0;
  Divisor sizes[max_rank];
  unsigned kept = 1;     // positions, over all those axes
  unsigned reduced = 1;  // likewise
  /// A row that is too long for 32 bits has one more axis, of this size, after the others.
  unsigned turns = 1;

  /// Chunks lie along this axis. Those before `first_short` have `long_count` elements, and the
  /// others one number that is smaller.
  int chunk_axis = 0;
  unsigned first_short = 0;
  int long_count = 1;
  int short_count = 1;

  /// The threads of a block that share a row are its lanes. A `run` of neighbouring threads have
  /// one row, and the next run the next row. After as many as it has `slots`, they start again.
  unsigned lanes = 1;
  Divisor run;
  Divisor slots{block_threads};
  /// If so, all of a row's lanes are one run of 8, 32 or 256, and its chunks lie along it.
  bool merges_with_cub = false;
  /// The blocks that share a row. If several, each leaves its part of the totals in the scratch.
  unsigned parts = 1;

  /// If so, a chunk's elements belong to different results.
  [[nodiscard]] constexpr bool keeps_chunks() const { return chunk_axis < kept_rank; }
};

struct DeviceOperand {
  std::byte* data;
  Index strides[max_rank];  // in bytes, from position to position
  Index step;               // in bytes, within a chunk
  /// Where the block's shared memory has its elements for later stages, or 0. They lie by rows if
  /// `per_row`, and otherwise by thread and position.
  unsigned cache;
  bool per_row;
  bool from_cache;  // it is an input that an earlier stage has left there
  bool is_whole;    // its chunks are contiguous and aligned
  bool is_stored;   // it is an output that goes to `data`
  bool is_narrow;   // it is an input of floats that lies in the function's 16-bit type
};

/// The library fills in one with room for any loop, and a kernel takes as much as it has operands.
template <int Operands>
struct LoopArguments {
  LoopGrid grid;
  const BadIndex* guard;  // if there is one and it is raised, nothing is written
  std::byte* scratch;
  unsigned* arrivals;  // a counter for each `blockIdx.x`, which is 0 between launches
  int first_stage;     // of this launch
  int end_stage;
  DeviceOperand operands[Operands];
};

inline constexpr int batch_addresses = 448;

/// Several small loops of one function, whose operands are dense or scalars.
struct BatchArguments {
  const BadIndex* guard;
  int counts[batch_capacity(1)];
  std::byte* data[batch_addresses];
};

struct LoopStage {
  int operands;
  int reductions;
  bool is_tail;  // it runs once for each result, and not at each position
};

/// fused.cuh makes one for each list of stages, in the user's file.
struct LoopKernel {
  const void* (*address)();
  const void* (*batch_address)();  // null unless the plan asks for it
  int width;                       // of a chunk
  int stage_count;
  LoopStage stages[max_stages];
};

}  // namespace etch::detail::cuda
