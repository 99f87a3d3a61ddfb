// A plan as ordered steps over buffers, for one back end. It holds for any sizes.
//
// The passes here instantiate no kernel, so the compiler need not run them. They run once, at the
// first call, where they cost milliseconds instead of seconds.
#pragma once

#include <etch/detail/plan/runner.hpp>
#include <etch/dsl/primitives/table.hpp>
#include <vector>

#include "backend.hpp"
#include "bindings.hpp"

namespace etch::detail {

using BufferId = std::size_t;
using ArrayId = std::size_t;

/// When some memory is in use: by the steps' order, and by their depths.
struct Lifetime {
  std::size_t first_step = 0;
  std::size_t last_step = 0;
  std::size_t first_depth = 0;
  std::size_t last_depth = 0;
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
  bool leaves_step = false;             // whether a step after its own reads it
  std::optional<BufferId> shares = {};  // the buffer whose memory it uses
  /// Whether it has a 16-bit type, though the functions that read it take floats.
  bool narrowed = false;
  Lifetime life = {};
};

/// A whole buffer, or the view that `node` takes of another array.
struct Array {
  dsl::NodeId node;
  BufferId buffer;
  std::optional<ArrayId> parent;
  std::vector<BufferId> after = {};  // other buffers that must be written before it is read
};

/// One loop, or one call of a back end's kernel, with its operands.
struct Work {
  enum class Kind : std::uint8_t {
    loop,       // a fused group, or a copy
    pack,       // prepares an operand for the kernel of `node`
    primitive,  // `node` itself
  };

  Kind kind = Kind::loop;
  std::vector<ArrayId> inputs = {};
  std::vector<ArrayId> outputs = {};

  // Unless it is a loop:
  dsl::NodeId node = dsl::no_node;
  const Kernel* kernel = nullptr;
  Contract contract = {};

  // If it is one:
  std::optional<Index> function = {};  // its number in the plan; a copy has none
  dsl::ListId space = dsl::empty_list;
  dsl::AxisSet reduced_axes = 0;
  /// For each operand, the shape that it is broadcast to. `space` has the same axes, but for those
  /// of size 1, and some may be split there.
  std::vector<dsl::ListId> frames = {};

  /// The inputs and then the outputs are its operands.
  [[nodiscard]] std::size_t operand_count() const { return inputs.size() + outputs.size(); }
  [[nodiscard]] ArrayId operand(std::size_t k) const {
    return k < inputs.size() ? inputs[k] : outputs[k - inputs.size()];
  }
};

/// How an epilogue's space lies over the matrix that a kernel gives.
struct MatrixAxes {
  AxisOrder order = row_major;
  int rows = 0;  // how many of those axes count the rows; the others count the columns
};

/// One launch. It is one work, or the stages of a fused kernel, or a kernel followed by those as
/// its epilogue, or a batch.
struct Step {
  std::vector<Work> works;
  bool frozen = false;
  std::optional<Index> fused_kernel = {};  // its number in the plan
  MatrixAxes epilogue_axes = {};
  /// Whether its works are loops of one function that do not depend on each other.
  bool is_batch = false;
  /// How many steps, from this one, may take turns on bands of their rows.
  std::size_t banded = 1;
  /// The earlier steps whose results it reads, or which must see what it overwrites.
  std::vector<std::size_t> after = {};
  /// How many steps the longest chain of those has.
  std::size_t depth = 0;

  [[nodiscard]] bool is_loops() const { return works[0].kind == Work::Kind::loop; }
  [[nodiscard]] bool has_epilogue() const { return !is_loops() && works.size() > 1; }
};

struct Program {
  dsl::PlanView plan;
  const void* const* compiled;  // as in `CompiledPlan`
  const Backend& backend;
  /// Whether it is the body of a loop. What is frozen is then the same at each step.
  bool is_body;
  std::vector<dsl::Node> nodes;  // the plan's, and then those of arrays that have other types
  std::vector<Buffer> buffers;   // the inputs come first
  std::vector<Array> arrays;     // parents come first
  std::vector<Step> steps;

  /// The arrays at sizes that stand for any: what holds for these holds for all.
  Bindings nominal;
  std::vector<Layout> nominal_layouts;

  /// Runs the passes below. Throws if the back end lacks a kernel.
  Program(const CompiledPlan& source, const Backend& target, bool in_loop = false);

  [[nodiscard]] const dsl::Node& node(dsl::NodeId id) const {
    return nodes[static_cast<std::size_t>(id)];
  }
  [[nodiscard]] dsl::Kind kind(dsl::NodeId id) const { return dsl::kinds[node(id).op]; }
  [[nodiscard]] std::span<const dsl::NodeId> operands(dsl::NodeId id) const;
  [[nodiscard]] bool is_frozen(dsl::NodeId id) const;
  [[nodiscard]] const dsl::Node& node_of(ArrayId array) const { return node(arrays[array].node); }
  [[nodiscard]] dsl::Shape shape(dsl::NodeId id) const { return plan.shape(node(id).shape); }
  [[nodiscard]] Buffer& buffer_of(ArrayId array) { return buffers[arrays[array].buffer]; }
  [[nodiscard]] const Buffer& buffer_of(ArrayId array) const {
    return buffers[arrays[array].buffer];
  }
  [[nodiscard]] std::size_t input_count() const {
    return plan.section(dsl::Section::updates).size();
  }

  /// The steps of a loop's body always run in turn.
  [[nodiscard]] bool overlaps_steps() const { return backend.traits.overlaps_steps && !is_body; }

  /// The buffer whose memory this one lies in.
  [[nodiscard]] BufferId owner(BufferId buffer) const {
    while (const auto shared = buffers[buffer].shares) buffer = *shared;
    return buffer;
  }

  /// The parameters of a work of `Op`.
  template <class Op>
  [[nodiscard]] typename Op::Parameters parameters(const Work& work) const {
    return plan.parameters<Op>(node(work.node));
  }

  /// Whether an output of a loop is combined along the loop's reduced axes.
  [[nodiscard]] bool is_reduced(const Work& work, ArrayId output) const {
    return work.reduced_axes != 0 && kind(arrays[output].node) == dsl::Kind::reduction;
  }

  /// Whether operand `k` of a loop is a scalar that its function reads once.
  [[nodiscard]] bool is_uniform(const Work& work, std::size_t k) const;

  /// Operand `k` of a loop, with the sizes of the loop's space.
  [[nodiscard]] Layout in_space(const Work& work, std::size_t k, const Bindings& sizes,
                                const std::vector<Layout>& layouts) const;
  [[nodiscard]] Layout in_space(const Work& work, std::size_t k) const {
    return in_space(work, k, nominal, nominal_layouts);
  }

  /// The buffers that other steps must have written before this one runs, each once.
  [[nodiscard]] std::vector<BufferId> prerequisites(const Step& step) const;

  /// A new buffer with a node's shape and type, and the array that is all of it.
  ArrayId add_buffer(const Buffer& buffer);

  /// A step that copies an array to a new buffer. That has the array's node, unless it names one.
  Step copy_step(ArrayId from, Buffer to);

 private:
  std::vector<dsl::NodeId> operand_lists_;
};

/// lower.cpp: chooses layouts, and makes the steps.
void lower(Program& program);

/// narrowing.cpp: gives a 16-bit type to the results that their kernels and readers allow it for.
void narrow_results(Program& program);

/// epilogues.cpp: joins each kernel that can take an epilogue with a loop that reads its result.
void fuse_epilogues(Program& program);

/// schedule.cpp: orders the steps to keep little alive, and to overwrite arguments last.
void schedule(Program& program);

/// schedule.cpp: sets `Step::after` and `Step::depth`.
void find_dependencies(Program& program);

/// batches.cpp: lets small loops of one function share a step.
void form_batches(Program& program);

/// liveness.cpp: finds when each buffer is in use, and lets outputs take over dying inputs.
void find_lifetimes(Program& program);

/// bands.cpp: marks runs of loops that follow on from each other, and keeps their buffers apart.
void find_bands(Program& program);

/// rows.cpp: the name, if any, that counts the rows of each array that changes, where no step mixes
/// those rows. All other extents are then static.
std::optional<dsl::NameId> find_independent_rows(const Program& program);

/// Whether a step can write `output` over `buffer`: it reads each element of that for the last time
/// at the position that it is about to write.
bool can_overwrite(const Program& program, const Step& step, ArrayId output, BufferId buffer);

/// An epilogue's operand with its column axes joined into one, if strides can express that.
std::optional<Layout> as_matrix(const Layout& operand, const MatrixAxes& axes);

}  // namespace etch::detail
