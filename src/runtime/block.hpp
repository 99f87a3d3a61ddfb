#pragma once

#include <algorithm>

#include "../storage.hpp"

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

/// The storage of one result from call to call. It alternates, since `r = f(x)` holds the last one.
struct ResultPool {
  Block blocks[2];

  Storage& take(Index bytes) {
    const auto is_free = [&](const Block& block) { return can_hold(block.get(), bytes); };
    const auto capacity = [](const Block& block) { return block ? block->capacity : -1; };
    Block* block = std::ranges::find_if(blocks, is_free);
    if (block == std::end(blocks)) block = std::ranges::min_element(blocks, {}, capacity);
    reserve(*block, bytes);
    return **block;
  }
};

}  // namespace etch::detail
