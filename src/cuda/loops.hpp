// Fused groups and copies on a device.
#pragma once

#include "backend.hpp"

namespace etch::detail::cuda {

/// What keeps a step from writing to an argument after a failed check. Null if it writes to none.
const BadIndex* guard_of(const Program& program, const Step& step);

/// For a step of one loop, or of several stages.
LauncherPointer make_stages_launcher(const Program& program, const Step& step);

LauncherPointer make_batch_launcher(const Program& program, const Step& step);

}  // namespace etch::detail::cuda
