#include "wording.hpp"

#include <bit>
#include <etch/dsl/instruction.hpp>
#include <sstream>

#include "../sizes.hpp"

namespace etch::detail {
namespace {

using dsl::opcode;

void append_word(std::string& text, const std::string& word) {
  if (!word.empty()) text += (text.empty() ? "" : " ") + word;
}

std::string setting(const char* name, Index value) { return name + ("=" + std::to_string(value)); }

std::string setting(const char* name, const std::vector<Index>& values) {
  return name + ("=" + list_text(values));
}

std::string window_text(const Window& window, int axes) {
  const std::span<const WindowAxis> used =
      std::span(window.axes).last(static_cast<std::size_t>(axes));
  std::string text = used[0].adaptive ? "adaptive" : "";
  const auto add = [&](const char* name, Index WindowAxis::* member, Index usual) {
    std::vector<Index> values;
    for (const WindowAxis& axis : used) values.push_back(axis.*member);
    if (std::ranges::count(values, usual) < axes) append_word(text, setting(name, values));
  };
  add("kernel", &WindowAxis::kernel, -1);
  add("stride", &WindowAxis::stride, 1);
  add("padding", &WindowAxis::padding, 0);
  add("dilation", &WindowAxis::dilation, 1);
  if (window.groups > 1) append_word(text, setting("groups", window.groups));
  if (window.ignores_nan) append_word(text, "ignore_nan");
  return text;
}

std::string map_text(const dsl::MappedAxis& mapped) {
  constexpr const char* rules[] = {"average",       "padded_average", "nearest",
                                   "nearest_exact", "linear",         "linear_aligned",
                                   "reflect",       "replicate",      "circular"};
  const auto& [axis, map] = mapped;
  std::string text =
      (map.axis.adaptive ? "adaptive_" : "") + std::string(rules[static_cast<int>(map.rule)]);
  append_word(text, setting("axis", axis));
  if (map.axis.kernel > 1) append_word(text, setting("kernel", map.axis.kernel));
  if (map.axis.stride > 1) append_word(text, setting("stride", map.axis.stride));
  if (map.axis.padding > 0) append_word(text, setting("padding", map.axis.padding));
  if (map.numerator > 0) {
    append_word(text, setting("scale", map.numerator) + "/" + std::to_string(map.denominator));
  }
  return text;
}

std::string constant_text(const dsl::Node& node) {
  if (!is_floating(node.type)) return std::to_string(node.attribute);
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::bit_cast<double>(node.attribute);
  return text.str();
}

std::string op_text(const Geometry& geometry, dsl::NodeId id) {
  const std::string options = options_text(geometry, id);
  return dsl::rules[geometry.program.node(id).op].name +
         (options.empty() ? "" : "(" + options + ")");
}

std::string ops_text(const Geometry& geometry, const Work& work) {
  const Program& program = geometry.program;
  if (work.kind == Work::Kind::pack) return "pack_weights";
  if (work.kind == Work::Kind::primitive) return op_text(geometry, work.node);
  std::string ops;
  if (work.kernel != dsl::no_kernel) {
    const auto kernels = program.plan.section(dsl::Section::kernels);
    for (const Index code : program.plan.list(kernels[2 * static_cast<std::size_t>(work.kernel)])) {
      const dsl::Instruction instruction = dsl::decode_instruction(code);
      if (instruction.action == dsl::Action::compute)
        append_word(ops, dsl::rules[instruction.op].name);
    }
  }
  for (const ArrayId output : work.outputs) {
    if (program.is_reduced(work, output)) {
      append_word(ops, op_text(geometry, program.arrays[output].node));
    }
  }
  return ops.empty() ? "copy" : ops;
}

}  // namespace

std::string type_text(const Geometry& geometry, dsl::NodeId id) {
  return name_of(geometry.program.node(id).type) + list_text(geometry.sizes(id).extents());
}

std::string options_text(const Geometry& geometry, dsl::NodeId id) {
  const dsl::Node& node = geometry.program.node(id);
  const Index* words = geometry.program.plan.words;
  const int rank = geometry.program.shape(id).rank;
  if (has_window(node)) return window_text(node_window(geometry, id), rank - 2);
  std::vector<Index> axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (node.op == opcode<dsl::Permute>) {
      axes.push_back(dsl::source_axis(node.attribute, axis));
    } else if (dsl::kinds[node.op] == dsl::Kind::reduction && (node.attribute >> axis & 1) != 0) {
      axes.push_back(axis);
    }
  }
  switch (node.op) {
    case opcode<dsl::Input>: return std::to_string(node.attribute);
    case opcode<dsl::Constant>: return constant_text(node);
    case opcode<dsl::Random>:
      return static_cast<Distribution>(node.attribute) == Distribution::uniform ? "uniform"
                                                                                : "normal";
    case opcode<dsl::Argmax>:
    case opcode<dsl::Concat>:
    case opcode<dsl::Gather>:
    case opcode<dsl::ScatterAdd>: return setting("axis", node.attribute);
    case opcode<dsl::Cumsum>:
      return setting("axis", node.attribute / 2) + (node.attribute % 2 == 1 ? " reversed" : "");
    case opcode<dsl::MapAxis>:
    case opcode<dsl::UnmapAxis>: return map_text(dsl::read_axis_map(words, node.attribute));
    case opcode<dsl::Slice>:
    case opcode<dsl::Pad>: {
      const dsl::Stripe stripe = dsl::read_stripe(words, node.attribute);
      return setting("axis", stripe.axis) + setting(" start", geometry.bindings(stripe.start)) +
             (stripe.step == 1 ? "" : setting(" step", stripe.step));
    }
    default: return axes.empty() ? "" : setting("axes", axes);
  }
}

std::string step_text(const Geometry& geometry, const Step& step) {
  const auto types = [&](const std::vector<ArrayId>& arrays, bool scalars) {
    std::string text;
    for (const ArrayId array : arrays) {
      if (!scalars && geometry.views[array].rank == 0) continue;
      text += " " + type_text(geometry, geometry.program.arrays[array].node);
    }
    return text;
  };
  std::string text = ops_text(geometry, step.work);
  if (step.epilogue) text += " + " + ops_text(geometry, *step.epilogue);
  return text + ":" + types(step.work.inputs, false) + " ->" +
         types((step.epilogue ? *step.epilogue : step.work).outputs, true);
}

}  // namespace etch::detail
