// Fused groups and copies on a device.
#pragma once

#include "backend.hpp"

namespace etch::detail::cuda {

/// For a step of one loop, or of several stages.
LauncherPointer make_stages_launcher(const Program& program, const Step& step);

LauncherPointer make_batch_launcher(const Program& program, const Step& step);

}  // namespace etch::detail::cuda
