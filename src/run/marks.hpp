// The marks of unreached gradients, as they enter and leave a call.
#pragma once

#include <etch/detail/plan/runner.hpp>

namespace etch::detail {

bool mark_holds(dsl::PlanView plan, Index mark, Handle* const* inputs);

/// After a call: gives the tensors that it assigned and returned their marks.
void deliver_marks(dsl::PlanView plan, Handle* const* inputs, Handle* const* results);

}  // namespace etch::detail
