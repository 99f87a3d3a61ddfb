#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "../tensor/storage.hpp"

namespace etch::detail {

struct ReleaseStorage {
  void operator()(Storage* storage) const { release(storage); }
};

/// One share in some storage.
using Block = std::unique_ptr<Storage, ReleaseStorage>;

/// Whether the storage has room for these bytes, and no other owner.
inline bool can_hold(const Storage* storage, Index bytes) {
  return storage != nullptr && !storage->is_shared() && storage->capacity >= bytes;
}

/// Replaces the block unless it can hold these bytes, and says whether it did.
inline bool reserve(Block& block, Index bytes) {
  if (can_hold(block.get(), bytes)) return false;
  block.reset();
  block.reset(allocate_storage(bytes));
  return true;
}

/// The storage of one output from call to call. No block that it gives out is much too large, since
/// the caller may keep it.
class BlockPool {
 public:
  /// Whether the storage can hold these bytes, without wasting much.
  static bool suits(const Storage* storage, Index bytes) {
    return can_hold(storage, bytes) && storage->capacity <= std::max(growth * bytes, least_bytes);
  }

  /// Sets a suitable block aside for every size up to this, so that smaller calls allocate nothing.
  /// Together they take a third more than the largest. Gives the blocks that it has had to
  /// allocate.
  std::span<const Block> reserve_up_to(Index bytes) {
    if (bytes <= largest_) return {};
    largest_ = -1;
    reserved_.clear();
    for (Index size = bytes;; size = ceil_div(size, growth)) {
      reserved_.push_back(Block(allocate_storage(size)));
      if (size <= least_bytes) break;
    }
    largest_ = bytes;
    return reserved_;
  }

  /// A suitable block. It stays in the pool, unless the caller takes it out.
  Block& take(Index bytes) {
    for (const std::span<Block> blocks : {std::span(reserved_), std::span<Block>(spares_)}) {
      for (Block& block : blocks) {
        if (suits(block.get(), bytes)) return block;
      }
    }
    Block& spare = spares_[next_spare_ ^= 1];
    spare.reset();
    spare.reset(allocate_storage(bytes));
    return spare;
  }

 private:
  static constexpr Index growth = 4;
  static constexpr Index least_bytes = 256;

  std::vector<Block> reserved_;
  Index largest_ = -1;
  Block spares_[2];  // they alternate, since `r = f(x)` holds the last result during the call
  int next_spare_ = 0;
};

}  // namespace etch::detail
