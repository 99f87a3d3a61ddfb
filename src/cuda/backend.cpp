// Each kind of step as calls of device kernels.
#include "backend.hpp"

#include <algorithm>
#include <etch/kernels/cuda/axis.hpp>
#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/cuda/loop.hpp>
#include <etch/kernels/cuda/matmul.hpp>
#include <etch/kernels/cuda/window.hpp>

#include "../environment.hpp"
#include "exchange.hpp"

namespace etch::detail::cuda {
namespace {

using dsl::opcode;

constexpr Index cudnn_budget = Index{256} << 20;
constexpr Index unfold_budget = Index{128} << 20;

LoopPlan loop_plan_of(const Geometry& geometry, const Work& work) {
  return plan_loop(loop_shape_of(geometry, work));
}

std::unique_ptr<Launcher> loop_launcher(const Context& context, const Program& program,
                                        const Work& work, const void* const* kernels) {
  const auto* kernel = static_cast<const LoopKernel*>(
      work.kernel == dsl::no_kernel ? nullptr : kernels[work.kernel]);
  const bool updates = std::ranges::any_of(work.outputs, [&](ArrayId output) {
    return program.buffer_of(output).place == Buffer::Place::update;
  });
  const auto run = [&context, kernel, updates](const LoopPlan& plan, Operands x,
                                               const Workspace& w) {
    run_loop(kernel, {plan, x.data, w.scratch, updates ? context.fault : nullptr, context.stream});
  };
  return launcher_of(work, loop_plan_of, run, [](const LoopPlan& plan) {
    const auto reduces = [](const LoopOperand& operand) {
      return operand.reducer != Reducer::none;
    };
    return loop_scratch_bytes(
        static_cast<int>(std::ranges::count_if(plan.shape.operands(), reduces)));
  });
}

std::unique_ptr<Launcher> stripe_launcher(const Context& context, const Work& work) {
  const std::size_t count = work.inputs.size();
  return launcher_of(
      work, stripes_of, [&context, count](const Stripes& stripes, Operands x, const Workspace&) {
        std::byte* output = x[count];
        fill_with_zeros(context, output, stripes.zeroed_bytes);
        for (std::size_t k = 0; k < count; ++k) {
          std::byte* const ends[] = {x[k], output + stripes.parts[k].offset};
          run_loop(nullptr,
                   {plan_loop(stripes.parts[k].copy), ends, nullptr, nullptr, context.stream});
        }
      });
}

class ConvLauncher final : public Launcher {
 public:
  ConvLauncher(const Context& context, const dsl::Node& node, const Work& work)
      : context_(context),
        work_(work),
        type_(node.type),
        face_(node.op == opcode<dsl::Conv>                ? Face::output
              : node.op == opcode<dsl::ConvInputGradient> ? Face::input
                                                          : Face::weights) {}

  /// A call that is no larger than an earlier one makes do with the scratch that was reserved then.
  Index bind(const Geometry& geometry) override {
    const Window window = window_of(geometry, work_);
    const Index positions = window.batch * window.output_cells();
    const Index budget = positions > most_positions_ ? cudnn_budget : reserved_;
    convolution_ =
        context_.dnn != nullptr ? plan_with_cudnn(context_, type_, face_, window, budget) : nullptr;
    if (!convolution_)
      convolution_ = plan_with_unfold(type_, face_, window, std::min(budget, unfold_budget));
    most_positions_ = std::max(most_positions_, positions);
    const Index fallback =
        plan_with_unfold(type_, face_, window, matmul_scratch_bytes() + (Index{4} << 20))
            ->scratch_bytes();
    return reserved_ = std::max({reserved_, convolution_->scratch_bytes(), fallback});
  }

  void run(Operands x, const Workspace& workspace) const override {
    const ConvolutionArrays arrays = face_ == Face::output  ? ConvolutionArrays{x[0], x[1], x[2]}
                                     : face_ == Face::input ? ConvolutionArrays{x[2], x[1], x[0]}
                                                            : ConvolutionArrays{x[0], x[2], x[1]};
    convolution_->run(context_, arrays, workspace.scratch);
  }

 private:
  const Context& context_;
  const Work& work_;
  DType type_;
  Face face_;
  std::unique_ptr<Convolution> convolution_;
  Index most_positions_ = -1;
  Index reserved_ = 0;
};

template <class T>
std::unique_ptr<Launcher> launcher_for_reals(const Context& c, dsl::Opcode op, const Work& work) {
  using W = Windows<T>;
  switch (op) {
    case opcode<dsl::Matmul>:
      return launcher_of(
          work, matmul_shape_of,
          [&c](const MatmulShape& shape, Operands x, const Workspace& w) {
            matmul<T>(c, shape, x[0], x[1], x[2], w.scratch);
          },
          [](const MatmulShape&) { return matmul_scratch_bytes(); });
    case opcode<dsl::PoolChoose>:
      return launcher_of(work, window_of, [&c](const Window& window, Operands x, const Workspace&) {
        W::choose(c, window, x[0], x[1], x[2]);
      });
    case opcode<dsl::PoolPick>:
    case opcode<dsl::PoolPlace>:
      return launcher_of(
          work, window_of, [&c, op](const Window& window, Operands x, const Workspace&) {
            (op == opcode<dsl::PoolPick> ? W::pick : W::place)(c, window, x[0], x[1], x[2]);
          });
    case opcode<dsl::Unfold>:
    case opcode<dsl::Fold>:
      return launcher_of(work, window_of,
                         [&c, op](const Window& window, Operands x, const Workspace&) {
                           (op == opcode<dsl::Unfold> ? W::unfold : W::fold)(
                               c, window, ColumnBlock::whole(window), x[0], x[1]);
                         });
    case opcode<dsl::MapAxis>:
    case opcode<dsl::UnmapAxis>:
      return launcher_of(work, mapped_lines_of,
                         [&c](const MappedLines& lines, Operands x, const Workspace&) {
                           W::map_axis(c, lines, x[0], x[1]);
                         });
    default: return nullptr;
  }
}

std::unique_ptr<Launcher> plain_launcher(const Context& c, const Program& program,
                                         const Work& work) {
  const dsl::Node node = program.node(work.node);
  const DType type = program.node_of(work.inputs[0]).type;
  switch (node.op) {
    case opcode<dsl::Argmax>:
      return launcher_of(
          work, lines_of,
          [&c, type](const AxisShape& lines, Operands x, const Workspace& w) {
            argmax(c, type, lines, x[0], x[1], w.scratch);
          },
          argmax_scratch_bytes);
    case opcode<dsl::Cumsum>:
      return launcher_of(
          work, lines_of,
          [&c, node](const AxisShape& lines, Operands x, const Workspace& w) {
            cumsum(c, node.type, lines, node.attribute % 2 == 1, x[0], x[1], w.scratch);
          },
          [](const AxisShape&) { return cumsum_scratch_bytes; });
    case opcode<dsl::Gather>:
    case opcode<dsl::TakeRows>:
      return launcher_of(work, lookup_of,
                         [&c, type](const Lookup& shape, Operands x, const Workspace&) {
                           gather(c, type, shape, x[0], x[1], x[2]);
                         });
    case opcode<dsl::ScatterAdd>:
    case opcode<dsl::AddRows>:
      return launcher_of(
          work, lookup_of,
          [&c, type](const Lookup& shape, Operands x, const Workspace& w) {
            scatter_add(c, type, shape, x[0], x[1], x[2], w.scratch);
          },
          scatter_scratch_bytes);
    case opcode<dsl::CheckIndex>:
      return launcher_of(
          work, index_check_of, [&c](const IndexCheck& shape, Operands x, const Workspace&) {
            check_indices(c, x[0], shape.count, shape.limit, static_cast<int>(shape.role), x[1]);
          });
    case opcode<dsl::Random>:
      return launcher_of(work, output_count_of,
                         [&c, node](Index count, Operands x, const Workspace&) {
                           random_fill(c, node.type, static_cast<Distribution>(node.attribute),
                                       x[0], x[1], x[2], count);
                         });
    default:
      return for_reals(program, work,
                       [&]<class T>(T) { return launcher_for_reals<T>(c, node.op, work); });
  }
}

}  // namespace

std::unique_ptr<Launcher> DeviceBackend::launcher(const Program& program, const Step& step,
                                                  const void* const* kernels) const {
  const Work& work = step.work;
  const dsl::Node& node = program.node(work.node);
  if (work.kind == Work::Kind::loop) return loop_launcher(context, program, work, kernels);
  if (is_one_of<dsl::Pad, dsl::Concat>(node)) return stripe_launcher(context, work);
  if (is_one_of<dsl::AllReduce>(node)) return exchange_launcher(queue_, work);
  if (is_convolution(node) || is_one_of<dsl::Matmul>(node)) context.blas = blas_of(queue_.device);
  if (!is_convolution(node)) return plain_launcher(context, program, work);
  if (!is_set("ETCH_NO_CUDNN")) context.dnn = dnn_of(queue_.device);
  return std::make_unique<ConvLauncher>(context, node, work);
}

void DeviceBackend::wait() const {
  check(cudaStreamSynchronize(queue_.stream), "waiting for the device");
}

void DeviceBackend::read(std::byte* to, const std::byte* from, Index bytes) const {
  copy(queue_, to, from, bytes, cudaMemcpyDeviceToHost);
  wait();
}

}  // namespace etch::detail::cuda
