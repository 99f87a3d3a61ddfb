// Declares the compiled part of the CUDA back end.
#pragma once

#include <etch/detail/plan/runner.hpp>

namespace etch::detail::cuda {

bool has_device();

Instance* make_instance(const CompiledPlan& plan, const Placement& placement, bool repeats);

const void* read_on_device(const Handle& handle, const TensorInfo& info,
                           const Placement& placement);
void* write_on_device(Handle& handle, const TensorInfo& info, const Placement& placement);

}  // namespace etch::detail::cuda
