// A plan is what the compiler leaves in the binary: one array of words, made of `WordPool` lists.
// The body of a loop has a plan in the same array, which ends earlier.
#pragma once

#include <etch/dsl/graph/graph.hpp>
#include <etch/dsl/graph/parameters.hpp>
#include <span>

namespace etch::detail::dsl {

/// The parts of a plan. Its last words say where the list of each begins.
enum class Section : std::uint8_t {
  nodes,         // three words each; the arguments' tensors come first, from node 1
  lists,         // as in `Graph`
  results,       // a node for each tensor that is returned
  updates,       // for each argument's tensor, its new node, or no_node if it is not assigned
  groups,        // a `GroupRecord` for each; the stages of one kernel follow each other
  functions,     // pairs of a list of instructions, and whether it does enough work to compile
  kernels,       // pairs of a list of its stages' lists, and whether it may run in batches; the
                 // list of a tail, which loops over the results of a reduction, is negated
  frozen,        // the nodes that depend on frozen arguments alone
  marks,         // pairs of an output, counting updates and then results, and its `Mark`, if any
  unsized,       // the arguments that take the call's sizes while they have none of their own
  trees,         // the first tensor and the end of each argument that is a tree, such as a model
  requirements,  // these three as in `Graph`
  nonempty,
  spellings,
  definitions,  // of the derived names
};

inline constexpr int section_count = 15;

/// How a group begins in the plan. A `GroupOperand` follows for each input, and then each output.
struct GroupRecord {
  int kernel;
  int function;
  ListId space;
  std::uint8_t stage;
  std::uint8_t reduced_axes;
  std::uint8_t inputs;
  std::uint8_t outputs;
};

/// A node in the low half of a word. The high half is the shape that it is broadcast to, which has
/// the elements of the group's space in the same order.
struct GroupOperand {
  static constexpr Index of(NodeId node, ListId frame) { return node | Index{frame} << 32; }
  static constexpr NodeId node(Index word) { return static_cast<NodeId>(word & 0xffffffff); }
  static constexpr ListId frame(Index word) { return static_cast<ListId>(word >> 32); }
};

constexpr void write_node(Index* words, int at, Node node) {
  words[at] = node.op | static_cast<Index>(node.type) << 8 | Index{node.shape} << 12 |
              Index{node.operands[max_arity]} << 38;
  words[at + 1] = node.operands[0] | Index{node.operands[1]} << 21 | Index{node.operands[2]} << 42;
  words[at + 2] = node.attribute;
}

constexpr Opcode read_opcode(const Index* words) { return static_cast<Opcode>(words[0] & 255); }

constexpr DType read_type(const Index* words) { return static_cast<DType>(words[0] >> 8 & 15); }

constexpr Node read_node(const Index* words) {
  constexpr Index id_mask = (1 << 21) - 1;
  static_assert(max_nodes <= id_mask, "ETCH_MAX_NODES is too large");
  const Index head = words[0];
  const Index operands = words[1];
  return {static_cast<Opcode>(head & 255),
          static_cast<DType>(head >> 8 & 15),
          static_cast<ListId>(head >> 12 & ((1 << 26) - 1)),
          words[2],
          {static_cast<NodeId>(operands & id_mask), static_cast<NodeId>(operands >> 21 & id_mask),
           static_cast<NodeId>(operands >> 42), static_cast<int>(head >> 38)}};
}

struct PlanView {
  const Index* words;
  int size;

  [[nodiscard]] constexpr std::span<const Index> list(Index id) const {
    return {words + id + 1, static_cast<std::size_t>(words[id])};
  }
  [[nodiscard]] constexpr std::span<const Index> section(Section part) const {
    return list(words[size - section_count + static_cast<int>(part)]);
  }
  [[nodiscard]] constexpr Shape shape(Index id) const {
    return read_shape(words, static_cast<ListId>(id));
  }

  [[nodiscard]] constexpr Definitions definitions() const {
    const std::span<const Index> all = section(Section::definitions);
    return {all.data(), static_cast<int>(all.size())};
  }

  [[nodiscard]] constexpr int node_count() const {
    return static_cast<int>(section(Section::nodes).size() / 3);
  }
  [[nodiscard]] constexpr Node node(NodeId id) const {
    return read_node(section(Section::nodes).data() + Index{3} * id);
  }

  /// The parameters of a node of `Op`.
  template <class Op>
  [[nodiscard]] constexpr typename Op::Parameters parameters(const Node& node) const {
    return load_parameters<typename Op::Parameters>(words, node.attribute);
  }

  [[nodiscard]] constexpr std::span<const Index> instructions(Index function) const {
    return list(section(Section::functions)[2 * static_cast<std::size_t>(function)]);
  }

  [[nodiscard]] constexpr bool assigns(int input) const {
    return section(Section::updates)[static_cast<std::size_t>(input)] != no_node;
  }
};

}  // namespace etch::detail::dsl
