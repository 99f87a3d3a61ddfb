#include <algorithm>

#include "program.hpp"

namespace etch::detail {
namespace {

bool takes_epilogue(const Program& program, const Work& work) {
  const dsl::Opcode op = program.node(work.node).op;
  return work.kind == Work::Kind::primitive &&
         (op == dsl::opcode<dsl::Matmul> || op == dsl::opcode<dsl::Conv> ||
          op == dsl::opcode<dsl::ConvInputGradient>);
}

/// Whether a loop can run on blocks of `product`, with every operand's rows in one piece. An output
/// may also be transposed, since the block is in cache.
bool fits(const Program& program, const Work& loop, ArrayId product) {
  if (loop.kind != Work::Kind::loop || loop.kernel == dsl::no_kernel || loop.reduced_axes != 0 ||
      loop.space != program.node_of(product).shape) {
    return false;
  }
  const auto suits = [&](ArrayId array, bool written) {
    if (program.arrays[array].buffer == program.arrays[product].buffer) return array == product;
    const View view = broadcast_view(program.nominal_views[array], program.nominal_views[product]);
    const auto stack = as_matrices(view, program.buffer_of(product).order);
    if (!stack) return false;
    return stack->strides[2] == 0 || stack->strides[2] == 1 || (written && stack->strides[1] == 1);
  };
  return std::ranges::all_of(loop.inputs, [&](ArrayId array) { return suits(array, false); }) &&
         std::ranges::all_of(loop.outputs, [&](ArrayId array) { return suits(array, true); });
}

}  // namespace

void fuse_epilogues(Program& program) {
  std::vector<std::vector<std::size_t>> readers(program.buffers.size());
  for (std::size_t s = 0; s < program.steps.size(); ++s) {
    for (const ArrayId input : program.steps[s].work.inputs) {
      auto& steps = readers[program.arrays[input].buffer];
      if (steps.empty() || steps.back() != s) steps.push_back(s);
    }
  }
  std::vector<Step> kept;
  for (Step& step : program.steps) {
    const ArrayId product = step.work.outputs[0];
    const auto& users = readers[program.arrays[product].buffer];
    if (!step.epilogue && takes_epilogue(program, step.work) && users.size() == 1 &&
        program.buffer_of(product).place == Buffer::Place::arena) {
      Step& user = program.steps[users[0]];
      if (!user.epilogue && user.frozen == step.frozen && fits(program, user.work, product)) {
        user.epilogue = std::exchange(user.work, step.work);
        continue;
      }
    }
    kept.push_back(std::move(step));
  }
  program.steps = std::move(kept);
}

}  // namespace etch::detail
