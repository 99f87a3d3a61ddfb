// The steps that are strided loops: fused groups, copies, concatenation and padding.
#include "loop_launchers.hpp"

#include <algorithm>
#include <cstring>
#include <etch/dsl/instruction.hpp>

namespace etch::detail {
namespace {

using Role = host::LoopOperand::Role;

static_assert(dsl::max_group_reductions <= host::max_reductions);

host::LoopSpace space_of(const View& view, dsl::AxisSet reduced_axes = 0) {
  host::LoopSpace space{view.rank, {}, reduced_axes};
  std::ranges::copy(view.sizes, space.sizes);
  return space;
}

host::LoopOperand operand_of(Role role, DType type, const View& view) {
  host::LoopOperand operand{role, type};
  std::ranges::copy(view.strides, operand.strides);
  return operand;
}

class LoopLauncher final : public Launcher {
 public:
  LoopLauncher(const Work& work, const host::TileKernel* const* kernels)
      : work_(work), loop_(make_loop(work, kernels)) {}

  Index bind(const Geometry& geometry) override {
    plan_loop(loop_, work_, geometry);
    return loop_.scratch_bytes();
  }
  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    loop_.run(data, workspace);
  }

 private:
  const Work& work_;
  host::Loop loop_;
};

/// Copies each input to its own stripe of the output. For padding, the rest is zeros.
class StripeLauncher final : public Launcher {
 public:
  explicit StripeLauncher(const Work& work) : work_(work), parts_(work.inputs.size()) {}

  Index bind(const Geometry& geometry) override {
    const dsl::Node& node = geometry.program.node(work_.node);
    const View& whole = geometry.views[work_.outputs[0]];
    const bool pads = node.op == dsl::opcode<dsl::Pad>;
    const dsl::Stripe stripe = pads ? dsl::read_stripe(geometry.program.plan.words, node.attribute)
                                    : dsl::Stripe{static_cast<int>(node.attribute), {}, 1};
    zeroed_bytes_ = pads ? static_cast<std::size_t>(whole.count() * size_of(node.type)) : 0;
    Index start = geometry.bindings(stripe.start);
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const View& from = geometry.views[work_.inputs[k]];
      const View to = stripe_view(whole, stripe.axis, start, stripe.step, from);
      const host::LoopOperand operands[] = {operand_of(Role::input, node.type, from),
                                            operand_of(Role::output, node.type, to)};
      parts_[k].loop.plan(space_of(from), operands, geometry.threads);
      parts_[k].offset = to.offset * size_of(node.type);
      start += from.sizes[stripe.axis];
    }
    return 0;
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    std::byte* output = data[parts_.size()];
    std::memset(output, 0, zeroed_bytes_);
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      std::byte* const ends[] = {data[k], output + parts_[k].offset};
      parts_[k].loop.run(ends, workspace);
    }
  }

 private:
  struct Part {
    host::Loop loop = host::Loop(nullptr);
    Index offset = 0;
  };

  const Work& work_;
  std::vector<Part> parts_;
  std::size_t zeroed_bytes_ = 0;
};

}  // namespace

host::Loop make_loop(const Work& work, const host::TileKernel* const* kernels) {
  return host::Loop(work.kernel == dsl::no_kernel ? nullptr : kernels[work.kernel]);
}

void plan_loop(host::Loop& loop, const Work& work, const Geometry& geometry,
               std::optional<ArrayId> product) {
  const Program& program = geometry.program;
  const View space = sizes_view(program.plan.shape(work.space), geometry.bindings);
  const auto arrange = [&](const View& view) {
    const View stretched = broadcast_view(view, space);
    if (!product) return stretched;
    return as_matrix(stretched, program.buffer_of(*product).order).value_or(View{});
  };
  host::LoopOperand operands[host::max_operands];
  std::size_t count = 0;
  for (const ArrayId input : work.inputs) {
    const dsl::Node& node = program.node_of(input);
    const bool uniform = node.shape == dsl::empty_list && work.kernel != dsl::no_kernel;
    operands[count++] = operand_of(uniform ? Role::uniform : Role::input, node.type,
                                   arrange(geometry.views[input]));
  }
  for (const ArrayId output : work.outputs) {
    const dsl::Node& node = program.node_of(output);
    operands[count] = operand_of(Role::output, node.type, arrange(geometry.views[output]));
    if (program.is_reduced(work, output)) operands[count].reducer = dsl::rules[node.op].reducer;
    ++count;
  }
  if (product) {
    loop.plan_blocks(space_of(arrange(geometry.views[*product])), {operands, count});
  } else {
    loop.plan(space_of(space, work.reduced_axes), {operands, count}, geometry.threads);
  }
}

std::unique_ptr<Launcher> make_loop_launcher(const Program& program, const Step& step,
                                             const host::TileKernel* const* kernels) {
  if (step.work.kind == Work::Kind::loop) return std::make_unique<LoopLauncher>(step.work, kernels);
  const dsl::Opcode op = program.node(step.work.node).op;
  if (op != dsl::opcode<dsl::Pad> && op != dsl::opcode<dsl::Concat>) return nullptr;
  return std::make_unique<StripeLauncher>(step.work);
}

std::unique_ptr<Launcher> make_launcher(const Program& program, const Step& step,
                                        const host::TileKernel* const* kernels) {
  if (auto launcher = make_loop_launcher(program, step, kernels)) return launcher;
  if (auto launcher = make_product_launcher(program, step, kernels)) return launcher;
  if (auto launcher = make_window_launcher(program, step)) return launcher;
  if (auto launcher = make_axis_launcher(program, step)) return launcher;
  throw Error(std::string(dsl::rules[program.node(step.work.node).op].name) +
              ": the host has no kernel for this primitive");
}

}  // namespace etch::detail
