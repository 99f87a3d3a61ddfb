// Matmul and convolution.
#include <algorithm>
#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/cuda/matmul.hpp>

#include "../../environment.hpp"
#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

constexpr Index cudnn_budget = Index{256} << 20;
constexpr Index unfold_budget = Index{128} << 20;

/// cuBLAS takes matrices as they are or transposed, but no other strides.
Contract matmul_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  const Need matrices{Order::row_major, Order::transposed};
  return {matrices, matrices};
}

LauncherPointer multiply(const Program& program, const Step& step) {
  const DeviceBackend& backend = DeviceBackend::of(program);
  backend.context.blas = blas_of(backend.queue.device);
  return real_launcher(
      program, step, matmul_shape_of,
      [&c = backend.context]<class T>(T, const MatmulShape& shape, Operands x, const Workspace& w) {
        matmul<T>(c, shape, x[0], x[1], x[2], w.scratch);
      },
      [](const MatmulShape&) { return matmul_scratch_bytes(); });
}

template <class Op, Face Gives>
class ConvLauncher final : public Launcher {
 public:
  ConvLauncher(const Program& program, const Step& step)
      : context_(context_of(program)), work_(step.works[0]), type_(result_type(program, step)) {}

  /// A call that is no larger than an earlier one makes do with the scratch that was reserved then.
  Index bind(const Geometry& geometry) override {
    const Window window = window_of<Op>(geometry, work_);
    const Index positions = window.batch * window.output_cells();
    const Index budget = positions > most_positions_ ? cudnn_budget : reserved_;
    convolution_ =
        context_.dnn != nullptr ? plan_with_cudnn(context_, type_, Gives, window, budget) : nullptr;
    if (!convolution_)
      convolution_ = plan_with_unfold(type_, Gives, window, std::min(budget, unfold_budget));
    most_positions_ = std::max(most_positions_, positions);
    const Index fallback =
        plan_with_unfold(type_, Gives, window, matmul_scratch_bytes() + (Index{4} << 20))
            ->scratch_bytes();
    return reserved_ = std::max({reserved_, convolution_->scratch_bytes(), fallback});
  }

  void run(Operands x, const Workspace& workspace) const override {
    const ConvolutionArrays arrays = Gives == Face::output  ? ConvolutionArrays{x[0], x[1], x[2]}
                                     : Gives == Face::input ? ConvolutionArrays{x[2], x[1], x[0]}
                                                            : ConvolutionArrays{x[0], x[2], x[1]};
    convolution_->run(context_, arrays, workspace.scratch);
  }

 private:
  const Context& context_;
  const Work& work_;
  DType type_;
  std::unique_ptr<Convolution> convolution_;
  Index most_positions_ = -1;
  Index reserved_ = 0;
};

template <class Op, Face Gives>
LauncherPointer convolve(const Program& program, const Step& step) {
  const DeviceBackend& backend = DeviceBackend::of(program);
  backend.context.blas = blas_of(backend.queue.device);
  if (!is_set("ETCH_NO_CUDNN")) backend.context.dnn = dnn_of(backend.queue.device);
  return std::make_unique<ConvLauncher<Op, Gives>>(program, step);
}

constexpr Kernel entries[] = {
    {opcode<dsl::Matmul>, RealTypes::has, matmul_contract, multiply},
    {opcode<dsl::Conv>, RealTypes::has, all_row_major, convolve<dsl::Conv, Face::output>},
    {opcode<dsl::ConvInputGradient>, RealTypes::has, all_row_major,
     convolve<dsl::ConvInputGradient, Face::input>},
    {opcode<dsl::ConvWeightGradient>, RealTypes::has, all_row_major,
     convolve<dsl::ConvWeightGradient, Face::weights>},
};

}  // namespace

std::span<const Kernel> products() { return entries; }

}  // namespace etch::detail::cuda::ops
