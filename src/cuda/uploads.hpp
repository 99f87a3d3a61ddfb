#pragma once

#include "device.hpp"

namespace etch::detail::cuda {

/// Has the queue copy from the host, whose memory may be changed as soon as this returns.
///
/// The bytes pass through a ring of pinned memory, since a copy from any other may wait for all
/// that the stream has to do. This waits only when the device is a whole ring behind.
void upload(const Queue& queue, void* to, const void* from, Index bytes);

}  // namespace etch::detail::cuda
