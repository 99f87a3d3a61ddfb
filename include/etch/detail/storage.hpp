// The memory of tensors: shared under an atomic count.
#pragma once

namespace etch::detail {

struct Storage;

// These accept null.
void retain(Storage* storage) noexcept;
void release(Storage* storage) noexcept;

/// The same storage with one more owner; or, if a user may be writing to it, a copy.
Storage* storage_for_copy(Storage* storage);

}  // namespace etch::detail
