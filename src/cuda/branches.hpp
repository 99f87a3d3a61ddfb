#pragma once

#include <functional>

#include "../run/execution.hpp"
#include "device.hpp"

namespace etch::detail::cuda {

/// Has `launch(step)` record each step that is not frozen on a stream that is being captured. A
/// step waits only for those that it must: what it reads from, what still uses the memory that it
/// writes, and if it is a check, the check before it.
void record_branches(const Execution& execution, cudaStream_t stream,
                     const std::function<void(std::size_t step)>& launch);

}  // namespace etch::detail::cuda
