#include "text.hpp"

#include <algorithm>
#include <bit>
#include <etch/dsl/passes/instruction.hpp>
#include <sstream>

#include "../tensor/sizes.hpp"

namespace etch::detail {
namespace {

void append_word(std::string& text, const std::string& word) {
  if (!word.empty()) text += (text.empty() ? "" : " ") + word;
}

/// What a primitive's `describe` writes its parameters to.
struct ParameterText {
  const Bindings& bindings;
  DType type;  // these two are the node's
  int rank;
  std::string text = {};

  void word(const std::string& word) { append_word(text, word); }
  void number(Index value) { word(std::to_string(value)); }
  void setting(const std::string& name, Index value) { word(name + "=" + std::to_string(value)); }
  void setting(const std::string& name, const dsl::Dim& size) { setting(name, bindings(size)); }
  void setting(const std::string& name, const dsl::Numbers& values) {
    word(name + "=" + list_text({values.items, static_cast<std::size_t>(values.count)}));
  }
  void fraction(const std::string& name, Index numerator, Index denominator) {
    setting(name, numerator);
    text += "/" + std::to_string(denominator);
  }

  /// A number of the node's type, as a constant holds it.
  void element(Index bits) {
    std::ostringstream digits;
    digits.imbue(std::locale::classic());
    if (is_floating(type)) {
      digits << std::bit_cast<double>(bits);
    } else {
      digits << bits;
    }
    word(digits.str());
  }
};

std::string op_text(const Geometry& geometry, dsl::NodeId id) {
  const std::string options = options_text(geometry, id);
  return dsl::rules[geometry.program.node(id).op].name +
         (options.empty() ? "" : "(" + options + ")");
}

std::string ops_text(const Geometry& geometry, const Work& work) {
  const Program& program = geometry.program;
  if (work.kind == Work::Kind::pack) return "pack_weights";
  if (work.kind == Work::Kind::primitive) return op_text(geometry, work.node);
  if (!work.function) return "copy";
  std::string ops;
  for (const Index code : program.plan.instructions(*work.function)) {
    const dsl::Instruction instruction = dsl::decode_instruction(code);
    if (instruction.action == dsl::Action::compute)
      append_word(ops, dsl::rules[instruction.op].name);
  }
  for (const ArrayId output : work.outputs) {
    if (program.is_reduced(work, output))
      append_word(ops, op_text(geometry, program.arrays[output].node));
  }
  return ops;
}

}  // namespace

std::string type_text(const Geometry& geometry, dsl::NodeId id) {
  return name_of(geometry.program.node(id).type) + list_text(geometry.sizes(id).extents());
}

std::string options_text(const Geometry& geometry, dsl::NodeId id) {
  const Program& program = geometry.program;
  const dsl::Node& node = program.node(id);
  ParameterText text{geometry.bindings, node.type, program.shape(id).rank};
  dsl::with_primitive(node.op, [&]<class Op>(Op* /*primitive*/) {
    if constexpr (requires { Op::describe(text, {}); })
      Op::describe(text, program.plan.parameters<Op>(node));
  });
  return text.text;
}

std::vector<ArrayId> lasting_outputs(const Program& program, std::size_t step) {
  std::vector<ArrayId> outputs;
  const std::vector<Work>& works = program.steps[step].works;
  for (const Work& work : works) {
    std::ranges::copy_if(work.outputs, std::back_inserter(outputs), [&](ArrayId output) {
      const Buffer& buffer = program.buffer_of(output);
      return &work == &works.back() || buffer.place != Buffer::Place::arena || buffer.leaves_step;
    });
  }
  return outputs;
}

std::string step_text(const Geometry& geometry, std::size_t number) {
  const Program& program = geometry.program;
  const Step& step = program.steps[number];
  const auto types = [&](const std::vector<ArrayId>& arrays, bool scalars) {
    std::string text;
    for (const ArrayId array : arrays) {
      if (!scalars && geometry.layouts[array].rank == 0) continue;
      text += " " + type_text(geometry, program.arrays[array].node);
    }
    return text;
  };
  const Work& first = step.works[0];
  std::string text = ops_text(geometry, first);
  if (step.is_batch) {
    std::vector<ArrayId> each;
    each.reserve(step.works.size());
    for (const Work& work : step.works) each.push_back(work.outputs[0]);
    return text + ", " + std::to_string(each.size()) + " times:" + types(each, true);
  }
  for (const Work& work : std::span(step.works).subspan(1))
    text += " + " + ops_text(geometry, work);
  return text + ":" + types(first.inputs, false) + " ->" +
         types(lasting_outputs(program, number), true);
}

}  // namespace etch::detail
