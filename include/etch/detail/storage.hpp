// The memory of tensors: shared under an atomic count.
#pragma once

#include <cstddef>
#include <etch/kernels/config.hpp>

namespace etch::detail {

struct Storage;

/// New, uninitialised and 64-byte aligned, with one owner. Throws if there is no memory.
Storage* allocate_storage(Index bytes);

// These accept null.
void retain(Storage* storage) noexcept;
void release(Storage* storage) noexcept;

bool is_shared(const Storage& storage);
Index capacity_of(const Storage& storage);
std::byte* data_of(Storage& storage);

/// At least `bytes` zeros, which last as long as the process. They must not be written.
const std::byte* shared_zeros(Index bytes);

}  // namespace etch::detail
