// A program for Graphviz. Labels hold only etch's own words and numbers, so none needs escaping.
#include <algorithm>
#include <sstream>

#include "text.hpp"

namespace etch::detail {
namespace {

class DotWriter {
 public:
  explicit DotWriter(const Geometry& geometry)
      : geometry_(geometry), program_(geometry.program), drawn_(program_.nodes.size()) {}

  std::string write() {
    text_.imbue(std::locale::classic());
    text_ << "digraph etch {\n  node [shape=box, fontname=monospace];\n";
    int number = 0;
    for (std::size_t s = 0; s < program_.steps.size(); ++s) {
      const Step& step = program_.steps[s];
      draw_kernel(s, step.frozen ? "frozen" : "kernel " + std::to_string(number++));
    }
    for (dsl::NodeId id = 1; id < program_.plan.node_count(); ++id) {
      draw(id, ", style=rounded");  // sources and views, which no kernel computes
      for (const dsl::NodeId operand : program_.operands(id)) {
        text_ << "  n" << operand << " -> n" << id << ";\n";
      }
    }
    draw_ends(dsl::Section::results, "result");
    draw_ends(dsl::Section::updates, "update");
    text_ << "}\n";
    return text_.str();
  }

 private:
  bool draw(dsl::NodeId id, const char* style = "") {
    if (drawn_[static_cast<std::size_t>(id)]) return false;
    drawn_[static_cast<std::size_t>(id)] = true;
    const std::string options = options_text(geometry_, id);
    text_ << "  n" << id << " [label=\"" << dsl::rules[program_.node(id).op].name
          << (options.empty() ? "" : "\\n") << options << "\\n"
          << type_text(geometry_, id) << '"' << style << "];\n";
    return true;
  }

  /// What a fused group reads has been drawn with an earlier kernel, or is no pointwise node.
  void draw_group(dsl::NodeId id) {
    if (!draw(id)) return;
    for (dsl::NodeId operand : program_.operands(id)) {
      while (dsl::rules[program_.node(operand).op].only_regroups)
        operand = program_.node(operand).operands[0];
      if (program_.kind(operand) == dsl::Kind::pointwise) draw_group(operand);
    }
  }

  /// Copies and packing only change a layout, so they have no ops to draw.
  void draw_kernel(std::size_t s, const std::string& label) {
    const Work& first = program_.steps[s].works[0];
    if (first.kind != Work::Kind::primitive && !first.function) return;
    text_ << "  subgraph cluster" << s << " {\n  label=\"" << label << "\";\n";
    for (const Work& work : program_.steps[s].works) {
      for (const ArrayId output : work.outputs) draw_group(program_.arrays[output].node);
    }
    text_ << "  }\n";
  }

  void draw_ends(dsl::Section section, const char* name) {
    const auto nodes = program_.plan.section(section);
    for (std::size_t slot = 0; slot < nodes.size(); ++slot) {
      if (nodes[slot] == dsl::no_node) continue;
      text_ << "  " << name << slot << " [label=\"" << name << ' ' << slot
            << "\", shape=ellipse];\n"
            << "  n" << nodes[slot] << " -> " << name << slot << ";\n";
    }
  }

  const Geometry& geometry_;
  const Program& program_;
  std::vector<bool> drawn_;
  std::ostringstream text_;
};

}  // namespace

std::string dot_text(const Geometry& geometry) { return DotWriter(geometry).write(); }

}  // namespace etch::detail
