// In the graph, a product of 16-bit operands gives floats, which a loop then rounds. Where the
// kernel can write 16 bits itself, that halves what passes through memory between the two. The
// loop's function still takes floats, and widens them as it reads.
#include <algorithm>

#include "instructions.hpp"

namespace etch::detail {
namespace {

bool can_read(const Program& program, const Work& reader, std::size_t k, DType narrow,
              Narrowing rule) {
  if (!reader.function || program.is_uniform(reader, k)) return false;
  const Instructions code(program, reader);
  return code.first_16_bit_type() == narrow &&
         (rule == Narrowing::always || code.is_only_rounded(code.of_operand(k), narrow));
}

bool all_can_read(const Program& program, BufferId buffer, DType narrow, Narrowing rule) {
  for (const Step& step : program.steps) {
    for (const Work& work : step.works) {
      for (std::size_t k = 0; k < work.inputs.size(); ++k) {
        if (program.arrays[work.inputs[k]].buffer == buffer &&
            !can_read(program, work, k, narrow, rule))
          return false;
      }
    }
  }
  return true;
}

void narrow(Program& program, BufferId buffer, DType type) {
  program.buffers[buffer].narrowed = true;
  for (Array& array : program.arrays) {
    if (array.buffer != buffer) continue;
    dsl::Node node = program.node(array.node);
    node.type = type;
    array.node = static_cast<dsl::NodeId>(program.nodes.size());
    program.nodes.push_back(node);
    if (!array.parent) program.buffers[buffer].node = array.node;
  }
}

}  // namespace

void narrow_results(Program& program) {
  for (const Step& step : program.steps) {
    const Work& work = step.works[0];
    if (work.contract.narrowing == Narrowing::never) continue;
    const DType type = program.node_of(work.inputs[0]).type;
    const BufferId result = program.arrays[work.outputs[0]].buffer;
    if (program.buffers[result].place == Buffer::Place::arena &&
        all_can_read(program, result, type, work.contract.narrowing)) {
      narrow(program, result, type);
    }
  }
}

}  // namespace etch::detail
