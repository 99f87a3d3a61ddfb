#include <algorithm>

#include "program.hpp"

namespace etch::detail {
namespace {

using Place = Buffer::Place;

void mark_uses(Program& program) {
  for (std::size_t s = 0; s < program.steps.size(); ++s) {
    const Step& step = program.steps[s];
    for (const Work& work : step.works) {
      for (const ArrayId input : work.inputs) {
        Buffer& buffer = program.buffer_of(input);
        buffer.read = true;
        buffer.leaves_step = buffer.life.first_step != s;
        // What frozen steps leave for the others must last from call to call.
        const bool lasts = buffer.frozen && !step.frozen;
        buffer.life.last_step = std::max(buffer.life.last_step, lasts ? program.steps.size() : s);
        buffer.life.last_depth = std::max(buffer.life.last_depth, step.depth);
      }
      for (const ArrayId output : work.outputs)
        program.buffer_of(output).life = {s, s, step.depth, step.depth};
    }
  }
}

/// Whether overwriting a buffer would make a step wait for a reader that it could have run beside.
bool would_wait(const Program& program, BufferId buffer, std::size_t position) {
  const std::size_t first = program.buffers[buffer].life.first_step;
  for (std::size_t s = first + 1; program.overlaps_steps() && s < position; ++s) {
    const Step& other = program.steps[s];
    if (other.depth >= program.steps[position].depth &&
        std::ranges::binary_search(other.after, first) &&
        std::ranges::binary_search(program.prerequisites(other), buffer)) {
      return true;
    }
  }
  return false;
}

/// The buffers that a work reads whole and that no later step needs. Those written in the same step
/// come first, since they are in cache, and would otherwise need memory of their own.
std::vector<BufferId> dying_inputs(const Program& program, const Work& work, std::size_t position) {
  std::vector<BufferId> dying;
  for (const ArrayId input : work.inputs) {
    const Buffer& buffer = program.buffer_of(input);
    const Index count = sizes_layout(program.shape(buffer.node), program.nominal).count();
    if (buffer.place == Place::arena && buffer.life.last_step == position &&
        !would_wait(program, program.arrays[input].buffer, position) &&
        program.nominal_layouts[input].count() == count) {
      dying.insert(buffer.life.first_step == position ? dying.begin() : dying.end(),
                   program.arrays[input].buffer);
    }
  }
  return dying;
}

/// Lets each output of a step take the memory of an input that nothing reads afterwards.
void reuse_inputs(Program& program, std::size_t position) {
  const Step& step = program.steps[position];
  std::vector<BufferId> taken;
  for (const Work& work : step.works) {
    const std::vector<BufferId> dying = dying_inputs(program, work, position);
    for (const ArrayId output : work.outputs) {
      Buffer& buffer = program.buffer_of(output);
      const auto found = std::ranges::find_if(dying, [&](BufferId old) {
        return std::ranges::count(taken, old) == 0 && can_overwrite(program, step, output, old);
      });
      if (found == dying.end()) continue;
      Buffer& owner = program.buffers[program.owner(*found)];
      if (buffer.place == Place::arena) {
        buffer.shares = *found;
      } else if (buffer.place == Place::result && owner.place == Place::arena && !owner.frozen) {
        owner.shares = program.arrays[output].buffer;  // which no one sees before the call ends
      } else {
        continue;
      }
      taken.push_back(*found);
    }
  }
}

}  // namespace

void find_lifetimes(Program& program) {
  mark_uses(program);
  for (std::size_t s = 0; s < program.steps.size(); ++s) reuse_inputs(program, s);
  // Each buffer that shares now names the owner of the memory, which lasts as long as any of them.
  for (BufferId b = 0; b < program.buffers.size(); ++b) {
    Buffer& buffer = program.buffers[b];
    if (!buffer.shares) continue;
    Buffer& owner = program.buffers[buffer.shares.emplace(program.owner(b))];
    owner.life.last_step = std::max(owner.life.last_step, buffer.life.last_step);
    owner.life.last_depth = std::max(owner.life.last_depth, buffer.life.last_depth);
  }
}

}  // namespace etch::detail
