// A plan is what the compiler leaves in the binary: one array of words, made of `WordPool` lists.
#pragma once

#include <etch/dsl/graph.hpp>
#include <span>

namespace etch::detail::dsl {

/// The parts of a plan. Its last words say where the list of each begins.
enum class Section : std::uint8_t {
  nodes,         // three words each; the arguments' tensors come first, from node 1
  results,       // a node for each tensor that is returned
  updates,       // for each argument's tensor, its new node, or no_node if it is not assigned
  groups,        // for each, a header, then its operands' nodes, outputs last
  kernels,       // pairs of a program, and whether its groups have many elements
  frozen,        // the nodes that depend on frozen arguments alone
  marks,         // pairs of an output, counting updates and then results, and its `Mark`, if any
  unsized,       // the arguments that take the call's sizes while they have none of their own
  requirements,  // these three as in `Graph`
  nonempty,
  spellings,
};

inline constexpr int section_count = 11;

/// A group that only copies or reduces one array needs no kernel of its own.
inline constexpr int no_kernel = -1;

/// A group begins with its last node, its kernel, its shape, and its numbers of inputs and outputs.
inline constexpr std::size_t group_header = 5;

constexpr void write_node(Vector<Index>& words, const Node& node) {
  words.push(node.op | static_cast<Index>(node.type) << 8 | Index{node.shape} << 12 |
             Index{node.operands[0]} << 38);
  words.push(node.operands[1] | Index{node.operands[2]} << 32);
  words.push(node.attribute);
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

  [[nodiscard]] constexpr int node_count() const {
    return static_cast<int>(section(Section::nodes).size() / 3);
  }
  [[nodiscard]] constexpr Node node(NodeId id) const {
    const Index* word = section(Section::nodes).data() + Index{3} * id;
    return {static_cast<Opcode>(word[0] & 255),
            static_cast<DType>(word[0] >> 8 & 15),
            static_cast<ListId>(word[0] >> 12 & ((1 << 26) - 1)),
            word[2],
            {static_cast<NodeId>(word[0] >> 38), static_cast<NodeId>(word[1] & 0xffffffff),
             static_cast<NodeId>(word[1] >> 32)}};
  }

  [[nodiscard]] constexpr bool assigns(int input) const {
    return section(Section::updates)[static_cast<std::size_t>(input)] != no_node;
  }
};

}  // namespace etch::detail::dsl
