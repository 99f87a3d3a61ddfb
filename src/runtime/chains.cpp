#include <algorithm>
#include <set>

#include "program.hpp"

namespace etch::detail {
namespace {

/// The extent of the first axis, if the step is a loop whose positions along that are independent.
std::optional<dsl::Dim> leading_extent(const Program& program, const Step& step) {
  const Work& work = step.work;
  const auto is_update = [&](ArrayId array) {
    return program.buffer_of(array).place == Buffer::Place::update;
  };
  if (work.kind != Work::Kind::loop || step.frozen || dsl::contains(work.reduced_axes, 0) ||
      work.space == dsl::empty_list || std::ranges::any_of(work.outputs, is_update)) {
    return std::nullopt;
  }
  return program.plan.shape(work.space).dims[0];
}

}  // namespace

void find_chains(Program& program) {
  for (std::size_t first = 0; first < program.steps.size(); first += program.steps[first].chain) {
    const auto extent = leading_extent(program, program.steps[first]);
    if (!extent || extent->is(1)) continue;
    std::set<BufferId> touched;
    std::size_t end = first;
    for (; end < program.steps.size(); ++end) {
      const Work& work = program.steps[end].work;
      const auto is_touched = [&](ArrayId array) {
        return touched.contains(program.owner_of(array));
      };
      if (leading_extent(program, program.steps[end]) != extent) break;
      if (end > first && std::ranges::none_of(work.inputs, is_touched)) break;
      for (const auto* arrays : {&work.inputs, &work.outputs}) {
        for (const ArrayId array : *arrays) touched.insert(program.owner_of(array));
      }
    }
    program.steps[first].chain = end - first;
    // All are alive from the start, since one band's last loop runs before the next one's first.
    for (const BufferId id : touched) {
      program.buffers[id].first_step = std::min(program.buffers[id].first_step, first);
    }
  }
}

}  // namespace etch::detail
