// A plan as ordered steps over buffers. It holds for any sizes.
//
// These passes choose no kernel, so the compiler need not run them. They run once, at the first
// call, where they cost microseconds instead of seconds.
#pragma once

#include <etch/dsl/rules.hpp>
#include <vector>

#include "view.hpp"

namespace etch::detail {

using BufferId = std::size_t;
using ArrayId = std::size_t;

template <class... Ops>
bool is_one_of(const dsl::Node& node) {
  return ((node.op == dsl::opcode<Ops>) || ...);
}

inline bool is_convolution(const dsl::Node& node) {
  return is_one_of<dsl::Conv, dsl::ConvInputGradient, dsl::ConvWeightGradient>(node);
}

/// Whether the node's attribute is a `Window`.
inline bool has_window(const dsl::Node& node) {
  return is_convolution(node) ||
         is_one_of<dsl::PoolChoose, dsl::PoolPick, dsl::PoolPlace, dsl::Unfold, dsl::Fold>(node);
}

/// What kind of kernels a program is for.
enum class Target : std::uint8_t {
  /// Images are channels-last, weights are packed, and products have epilogues.
  host,
  /// Every buffer is row-major. A check cannot stop the step, so arguments are written only by
  /// loops without reductions, which first ask whether one has failed.
  device,
};

struct Buffer {
  enum class Place : std::uint8_t {
    arena,
    constant,
    input,   // an argument's tensor, as it was before the call
    update,  // the same tensor afterwards; often the same memory
    result,
  };

  Place place = Place::arena;
  std::size_t slot = 0;  // which input or result
  dsl::NodeId node = dsl::no_node;
  AxisOrder order = row_major;
  bool frozen = false;
  bool read = false;
  std::optional<BufferId> shares = {};  // the buffer whose memory it uses
  std::size_t first_step = 0;
  std::size_t last_step = 0;
};

/// A whole buffer, or the view that `node` takes of another array.
struct Array {
  dsl::NodeId node;
  BufferId buffer;
  std::optional<ArrayId> parent;
};

/// One kernel with its operands.
struct Work {
  enum class Kind : std::uint8_t {
    loop,       // a fused group, or a copy
    pack,       // reorders the weights for the convolution `node`
    primitive,  // `node` itself
  };

  Kind kind = Kind::loop;
  dsl::NodeId node = dsl::no_node;
  int kernel = dsl::no_kernel;
  dsl::ListId space = dsl::empty_list;
  dsl::AxisSet reduced_axes = 0;
  std::vector<ArrayId> inputs = {};
  std::vector<ArrayId> outputs = {};
};

struct Step {
  Work work;
  std::optional<Work> epilogue = {};
  bool frozen = false;
  /// How many steps, from this one, may take turns on bands of their first axis.
  std::size_t chain = 1;

  /// Calls `f` with the work, and then with its epilogue.
  template <class F>
  void for_each_work(const F& f) const {
    f(work);
    if (epilogue) f(*epilogue);
  }
};

struct Program {
  dsl::PlanView plan;
  Target target;
  std::vector<dsl::Node> nodes;
  std::vector<Buffer> buffers;  // the inputs come first
  std::vector<Array> arrays;    // parents come first
  std::vector<Step> steps;

  /// The arrays at sizes that stand for any: what holds for these holds for all.
  Bindings nominal;
  std::vector<View> nominal_views;

  /// Lowers and schedules the plan.
  Program(dsl::PlanView source, Target kernels);

  [[nodiscard]] const dsl::Node& node(dsl::NodeId id) const {
    return nodes[static_cast<std::size_t>(id)];
  }
  [[nodiscard]] const dsl::Node& node_of(ArrayId array) const { return node(arrays[array].node); }
  [[nodiscard]] dsl::Shape shape(dsl::NodeId id) const { return plan.shape(node(id).shape); }
  [[nodiscard]] Buffer& buffer_of(ArrayId array) { return buffers[arrays[array].buffer]; }
  [[nodiscard]] const Buffer& buffer_of(ArrayId array) const {
    return buffers[arrays[array].buffer];
  }
  /// The buffer whose memory an array lies in.
  [[nodiscard]] BufferId owner_of(ArrayId array) const {
    return buffer_of(array).shares.value_or(arrays[array].buffer);
  }
  [[nodiscard]] std::size_t input_count() const {
    return plan.section(dsl::Section::updates).size();
  }

  /// Whether an output of a loop is combined along the loop's reduced axes.
  [[nodiscard]] bool is_reduced(const Work& work, ArrayId output) const {
    return work.reduced_axes != 0 && dsl::kinds[node_of(output).op] == dsl::Kind::reduction;
  }

  /// A new buffer with a node's shape and type, and the array that is all of it.
  ArrayId add_buffer(const Buffer& buffer);

  /// A step that copies an array to a new buffer, which has no node yet.
  Step copy_step(ArrayId from, Buffer to);
};

/// lower.cpp: chooses layouts, and makes the steps in the order of the nodes.
void lower(Program& program);

/// epilogues.cpp: joins each product with the pointwise group that alone reads it.
void fuse_epilogues(Program& program);

/// schedule.cpp: orders the steps to keep little alive, and to overwrite arguments last.
void schedule(Program& program);

/// liveness.cpp: finds when each buffer is in use, and lets outputs take over dying inputs.
void find_lifetimes(Program& program);

/// chains.cpp: marks runs of loops that follow on from each other, and keeps their buffers apart.
void find_chains(Program& program);

/// Whether a step can write `output` over `buffer`: it reads that only in its loop, and only at the
/// position that it is about to write.
bool can_overwrite(const Program& program, const Step& step, ArrayId output, BufferId buffer);

}  // namespace etch::detail
