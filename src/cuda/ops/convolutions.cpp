// The three faces of convolution.
#include <algorithm>
#include <etch/kernels/cuda/rearranged_convolution.hpp>

#include "../../environment.hpp"
#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

bool is_convolution(const dsl::Node& node) {
  return node.op == opcode<dsl::Conv> || node.op == opcode<dsl::ConvInputGradient> ||
         node.op == opcode<dsl::ConvWeightGradient>;
}

/// Null without cuDNN.
cudnnContext* dnn_for(const Program& program) {
  return is_set("ETCH_NO_CUDNN") ? nullptr : dnn_of(DeviceBackend::of(program).queue.device);
}

/// On 16-bit operands cuDNN rounds its result too. That is allowed where the function rounds it
/// anyway, and in the gradients of such a convolution, which are later faces on one of its
/// operands.
bool may_round(const Program& program, const dsl::Node& node, DType type) {
  return is_any_rounded(program, type, [&](dsl::NodeId id) {
    const dsl::Node& rounded = program.node(id);
    if (&rounded == &node) return true;
    const auto operands = program.operands(id);
    return &rounded < &node && is_convolution(rounded) && rounded.op != node.op &&
           std::ranges::find_first_of(operands, std::span(node.operands, 2)) != operands.end();
  });
}

/// Tensor cores want channels-last arrays, and full-precision kernels row-major ones.
ArrayForm form_of(const Program& program, const dsl::Node& node) {
  if (node.type != DType::f32 || dnn_for(program) == nullptr) return {node.type, false};
  const DType type = program.node(node.operands[0]).type;
  if (is_16_bit(type) && program.node(node.operands[1]).type == type &&
      may_round(program, node, type))
    return {type, true};
  return {node.type, context_of(program).tf32};
}

/// A weight's gradient lies as the weight does, in floats.
template <Face Gives>
Contract contract(const Program& program, const dsl::Node& node) {
  const ArrayForm form = form_of(program, node);
  const Order order = form.channels_last ? Order::channels_last : Order::row_major;
  const Need need{.order = order, .takes_16_bits = is_16_bit(form.type)};
  if (Gives == Face::weights) return {need, need};
  return {.first = need,
          .others = need,
          .results = order,
          .narrowing = is_16_bit(form.type) ? Narrowing::always : Narrowing::never};
}

template <class Op, Face Gives>
class ConvLauncher final : public Launcher {
 public:
  ConvLauncher(const Program& program, const Step& step)
      : context_(context_of(program)),
        work_(step.works[0]),
        form_(form_of(program, program.node(work_.node))) {}

  /// Asking cuDNN takes longer than a small step, so the answers for the last few sizes are kept.
  Index bind(const Geometry& geometry) override {
    std::array<TypedLayout, 3> arrays{};
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      const ArrayId array = work_.operand(operands[k]);
      arrays[k] = {geometry.program.node_of(array).type, geometry.layouts[array]};
    }
    const auto found = std::ranges::find_if(known_, [&](const Known& known) {
      return std::ranges::equal(known.arrays, arrays,
                                [](const TypedLayout& a, const TypedLayout& b) {
                                  return std::ranges::equal(a.layout.extents(), b.layout.extents());
                                });
    });
    if (found != known_.end()) {
      std::rotate(found, found + 1, known_.end());
    } else {
      if (known_.size() == most_known) known_.erase(known_.begin());
      known_.push_back({arrays, {context_, form_, Gives, window_of<Op>(geometry, work_), arrays}});
    }
    return known_.back().convolution.scratch_bytes();
  }

  void run(Operands x, const Workspace& workspace) const override {
    known_.back().convolution.run(context_, {x[operands[0]], x[operands[1]], x[operands[2]]},
                                  workspace.scratch);
  }

 private:
  static constexpr std::size_t most_known = 8;

  /// Which of the work's operands are the input, the weights and the output.
  static constexpr std::array<std::size_t, 3> operands =
      Gives == Face::output  ? std::array<std::size_t, 3>{0, 1, 2}
      : Gives == Face::input ? std::array<std::size_t, 3>{2, 1, 0}
                             : std::array<std::size_t, 3>{0, 2, 1};

  struct Known {
    std::array<TypedLayout, 3> arrays;
    RearrangedConvolution convolution;
  };

  const Context& context_;
  const Work& work_;
  ArrayForm form_;
  std::vector<Known> known_;  // the latest comes last
};

template <class Op, Face Gives>
LauncherPointer convolve(const Program& program, const Step& step) {
  const DeviceBackend& backend = DeviceBackend::of(program);
  backend.context.blas = blas_of(backend.queue.device);
  backend.context.dnn = dnn_for(program);
  return std::make_unique<ConvLauncher<Op, Gives>>(program, step);
}

template <class Op, Face Gives>
constexpr Kernel entry{opcode<Op>, RealTypes::has, contract<Gives>, convolve<Op, Gives>};

constexpr Kernel entries[] = {entry<dsl::Conv, Face::output>,
                              entry<dsl::ConvInputGradient, Face::input>,
                              entry<dsl::ConvWeightGradient, Face::weights>};

}  // namespace

bool has_channels_last_images(const Program& program) {
  for (dsl::NodeId id = 1; id < program.plan.node_count(); ++id) {
    const dsl::Node& node = program.node(id);
    if (is_convolution(node) && form_of(program, node).channels_last) return true;
  }
  return false;
}

std::span<const Kernel> convolutions() { return entries; }

}  // namespace etch::detail::cuda::ops
