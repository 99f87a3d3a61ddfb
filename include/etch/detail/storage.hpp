// The memory of tensors: shared under an atomic count.
#pragma once

namespace etch::detail {

struct Storage;

// These accept null.
void retain(Storage* storage) noexcept;
void release(Storage* storage) noexcept;

}  // namespace etch::detail
