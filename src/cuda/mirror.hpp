// A tensor's copy on a device.
#pragma once

#include <etch/detail/trace/handle.hpp>

#include "../tensor/storage.hpp"
#include "device.hpp"

namespace etch::detail::cuda {

/// Whether the storage has memory on a device, even if its elements there are out of date.
bool has_mirror_on(Storage& storage, int device);

/// The storage's elements on the queue's device, to be read, if they are there already. Otherwise
/// null.
std::byte* resident(Storage& storage, const Queue& queue);

/// The same for any use, and it uploads `bytes` if it must. The storage may be shared.
std::byte* make_resident(Storage& storage, const Queue& queue, Index bytes);

/// Room on the queue's device for the storage's next elements.
std::byte* mirror_memory(Storage& storage, const Queue& queue);

/// Says that the queue writes `bytes` of the mirror, so that the host's elements are out of date.
/// If `lent`, the user may write them too, on any stream.
void note_written(Storage& storage, const Queue& queue, Index bytes, bool lent = false);

/// Says that the user has the mirror's address, for work on the stream that last used it.
void note_lent(Storage& storage);

/// Has the queue copy a handle's elements, from wherever they are.
void copy_elements(const Queue& queue, std::byte* to, const Handle& handle, Index bytes);

/// Gives the handle storage of its own with its elements on the device, to be changed there. Unless
/// it `keeps` them, they are zeros.
std::byte* own_on_device(Handle& handle, const Queue& queue, Index bytes, bool keeps = true);

/// A number that identifies the storage's present elements. It changes whenever they may have.
std::uint64_t stamp_of(Storage& storage);

}  // namespace etch::detail::cuda
