// A plan in words.
#include <etch/dsl/instruction.hpp>
#include <ostream>

#include "../sizes.hpp"
#include "execution.hpp"

namespace etch {
namespace detail {
namespace {

std::string ops_of(const Program& program, const Work& work) {
  if (work.kind == Work::Kind::pack) return "pack_weights";
  if (work.kind == Work::Kind::primitive) return dsl::rules[program.node(work.node).op].name;
  std::string ops;
  const auto add = [&](dsl::Opcode op) {
    ops.append(ops.empty() ? "" : " ").append(dsl::rules[op].name);
  };
  if (work.kernel != dsl::no_kernel) {
    const auto kernels = program.plan.section(dsl::Section::kernels);
    for (const Index code : program.plan.list(kernels[2 * static_cast<std::size_t>(work.kernel)])) {
      const dsl::Instruction instruction = dsl::decode_instruction(code);
      if (instruction.action == dsl::Action::compute) add(instruction.op);
    }
  }
  for (const ArrayId output : work.outputs) {
    if (program.is_reduced(work, output)) add(program.node_of(output).op);
  }
  return ops.empty() ? "copy" : ops;
}

}  // namespace

Plan Execution::describe() const {
  Plan plan{{}, arena_.bytes(), scratch_bytes_};
  for (std::size_t s = frozen_steps_; s < program_.steps.size(); ++s) {
    const Step& step = program_.steps[s];
    std::string line = ops_of(program_, step.work);
    if (step.epilogue) line += " + " + ops_of(program_, *step.epilogue);
    line += " ->";
    for (const ArrayId output : (step.epilogue ? *step.epilogue : step.work).outputs) {
      line.append(" ").append(name_of(program_.node_of(output).type));
      line += list_text(views_[output].extents());
    }
    plan.kernels.push_back(line);
  }
  return plan;
}

}  // namespace detail

std::ostream& operator<<(std::ostream& stream, const Plan& plan) {
  for (const std::string& kernel : plan.kernels) stream << kernel << '\n';
  return stream << plan.kernels.size() << " kernels, " << plan.arena_bytes << " bytes of arena, "
                << plan.scratch_bytes << " of scratch\n";
}

}  // namespace etch
