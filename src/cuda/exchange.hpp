#pragma once

#include "../runtime/launcher.hpp"
#include "device.hpp"

namespace etch::detail::cuda {

/// Takes a bucket to pinned memory of the host, through the other processes, and back. It waits for
/// the device, and so cannot be part of a graph.
std::unique_ptr<Launcher> exchange_launcher(const Queue& queue, const Work& work);

}  // namespace etch::detail::cuda
