#pragma once

#include <etch/detail/storage.hpp>
#include <memory>

namespace etch::detail {

struct ReleaseStorage {
  void operator()(Storage* storage) const { release(storage); }
};

/// One share in some storage.
using Block = std::unique_ptr<Storage, ReleaseStorage>;

/// Whether the storage has room for these bytes, and no other owner.
inline bool can_hold(const Storage* storage, Index bytes) {
  return storage != nullptr && !is_shared(*storage) && capacity_of(*storage) >= bytes;
}

/// Replaces the block unless it can hold these bytes, and says whether it did.
inline bool reserve(Block& block, Index bytes) {
  if (can_hold(block.get(), bytes)) return false;
  block.reset();
  block.reset(allocate_storage(bytes));
  return true;
}

}  // namespace etch::detail
