// Loops that follow on from each other without mixing the rows of their first axis may take turns
// on one band of rows after another, so that the band stays in cache.
#include <algorithm>
#include <set>

#include "program.hpp"

namespace etch::detail {
namespace {

/// The extent of the first axis, if the step is loops whose positions along that are independent.
std::optional<dsl::Dim> leading_extent(const Program& program, const Step& step) {
  const auto is_update = [&](ArrayId array) {
    return program.buffer_of(array).place == Buffer::Place::update;
  };
  if (!step.is_loops() || step.frozen || step.is_batch) return std::nullopt;
  for (const Work& work : step.works) {
    if (dsl::contains(work.reduced_axes, 0) || work.space == dsl::empty_list ||
        std::ranges::any_of(work.outputs, is_update)) {
      return std::nullopt;
    }
  }
  return program.plan.shape(step.works[0].space).dims[0];
}

}  // namespace

void find_bands(Program& program) {
  for (std::size_t first = 0; first < program.steps.size(); first += program.steps[first].banded) {
    const auto extent = leading_extent(program, program.steps[first]);
    if (!extent || extent->is(1)) continue;
    std::set<BufferId> touched;
    std::size_t end = first;
    for (; end < program.steps.size(); ++end) {
      const Step& step = program.steps[end];
      const auto is_touched = [&](BufferId buffer) {
        return touched.contains(program.owner(buffer));
      };
      if (leading_extent(program, step) != extent) break;
      if (end > first && std::ranges::none_of(program.prerequisites(step), is_touched)) break;
      for (const Work& work : step.works) {
        for (std::size_t k = 0; k < work.operand_count(); ++k)
          touched.insert(program.owner(program.arrays[work.operand(k)].buffer));
      }
    }
    program.steps[first].banded = end - first;
    // All are alive from the start, since one band's last loop runs before the next one's first.
    for (const BufferId id : touched) {
      Lifetime& life = program.buffers[id].life;
      life.first_step = std::min(life.first_step, first);
    }
  }
}

}  // namespace etch::detail
