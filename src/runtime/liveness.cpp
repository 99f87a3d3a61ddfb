#include <algorithm>

#include "program.hpp"

namespace etch::detail {
namespace {

using Place = Buffer::Place;

void mark_uses(Program& program) {
  for (std::size_t s = 0; s < program.steps.size(); ++s) {
    const Step& step = program.steps[s];
    step.for_each_work([&](const Work& work) {
      for (const ArrayId input : work.inputs) {
        Buffer& buffer = program.buffer_of(input);
        buffer.read = true;
        // What frozen steps leave for the others must last from call to call.
        const bool lasts = buffer.frozen && !step.frozen;
        buffer.last_step = std::max(buffer.last_step, lasts ? program.steps.size() : s);
      }
      for (const ArrayId output : work.outputs) {
        program.buffer_of(output).first_step = s;
        program.buffer_of(output).last_step = s;
      }
    });
  }
}

Buffer& owner_so_far(Program& program, Buffer& buffer) {
  return buffer.shares ? owner_so_far(program, program.buffers[*buffer.shares]) : buffer;
}

/// Lets each output of a step's loop take the memory of an input that nothing reads afterwards.
void reuse_inputs(Program& program, std::size_t position) {
  const Step& step = program.steps[position];
  const Work& loop = step.epilogue ? *step.epilogue : step.work;
  std::vector<ArrayId> dying;
  for (const ArrayId input : loop.inputs) {
    const Buffer& buffer = program.buffer_of(input);
    if (buffer.place == Place::arena && buffer.last_step == position &&
        !program.arrays[input].parent) {
      dying.push_back(input);
    }
  }
  // A product that its epilogue overwrites needs no memory of its own, so it comes first.
  std::ranges::stable_partition(dying, [&](ArrayId in) { return in == step.work.outputs[0]; });

  for (const ArrayId output : loop.outputs) {
    const auto found = std::ranges::find_if(dying, [&](ArrayId input) {
      return can_overwrite(program, step, output, program.arrays[input].buffer);
    });
    if (found == dying.end()) continue;
    Buffer& buffer = program.buffer_of(output);
    Buffer& old = program.buffer_of(*found);
    if (*found == step.work.outputs[0]) {
      if (buffer.place == Place::update) continue;  // the loop may yet read the argument
      old.shares = program.arrays[output].buffer;
    } else if (buffer.place == Place::arena) {
      buffer.shares = program.arrays[*found].buffer;
    } else if (Buffer& owner = owner_so_far(program, old);
               buffer.place == Place::result && owner.place == Place::arena && !owner.frozen) {
      owner.shares = program.arrays[output].buffer;  // which no one sees before the call ends
    } else {
      continue;
    }
    std::erase(dying, ArrayId{*found});
  }
}

}  // namespace

void find_lifetimes(Program& program) {
  mark_uses(program);
  for (std::size_t s = 0; s < program.steps.size(); ++s) reuse_inputs(program, s);
  // Each buffer that shares now names the owner of the memory, which lasts as long as any of them.
  for (Buffer& buffer : program.buffers) {
    if (!buffer.shares) continue;
    BufferId owner = *buffer.shares;
    while (const auto next = program.buffers[owner].shares) owner = *next;
    buffer.shares = owner;
    program.buffers[owner].last_step = std::max(program.buffers[owner].last_step, buffer.last_step);
  }
}

}  // namespace etch::detail
