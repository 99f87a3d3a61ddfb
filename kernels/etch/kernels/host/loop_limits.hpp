// Sizes that a `Loop`'s plan and its run must agree on.
#pragma once

#include <etch/kernels/config.hpp>

namespace etch::detail::host {

/// The stack buffer that holds one tile of every operand.
inline constexpr Index buffer_bytes = Index{48} * 1024;

/// Above this many elements a loop waits for memory. It then prefetches a page ahead, which also
/// keeps memory busy between tiles.
inline constexpr Index streaming_elements = Index{1} << 21;
inline constexpr Index streaming_lookahead = 4096;

/// The most accumulators that one reduction has in one tile.
inline constexpr Index max_kept = 1024;

/// Shorter rows that do not fill their last vector are run end to end, as one long row.
inline constexpr Index short_row = 128;

/// The most elements of a tile whose operands are all used where they lie.
inline constexpr Index largest_tile = Index{16} * 1024;

/// A reduction is split across threads while each has fewer tiles of results than this.
inline constexpr Index tiles_per_thread = 4;

}  // namespace etch::detail::host
