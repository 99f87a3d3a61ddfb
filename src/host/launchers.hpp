// The host's families of launchers. Each gives null for a step that is not its own.
#pragma once

#include <etch/kernels/host/loop.hpp>

#include "../runtime/launcher.hpp"

namespace etch::detail {

/// The loop of a fused group or a copy, not yet planned.
host::Loop make_loop(const Work& work, const void* const* kernels);

std::unique_ptr<Launcher> make_loop_launcher(const Program& program, const Step& step,
                                             const void* const* kernels);
std::unique_ptr<Launcher> make_product_launcher(const Program& program, const Step& step,
                                                const void* const* kernels);
std::unique_ptr<Launcher> make_plain_launcher(const Program& program, const Work& work);

}  // namespace etch::detail
