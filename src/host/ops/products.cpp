// Matmul and convolution.
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/matmul.hpp>

#include "../loops.hpp"
#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

/// Each piece of a product keeps a total for each column, so these must be few.
constexpr Index most_reduced_columns = 4096;

template <class T>
class MatmulLauncher final : public Launcher {
 public:
  MatmulLauncher(const Program& program, const Step& step)
      : work_(step.works[0]), epilogue_(program, step) {}

  Index bind(const Geometry& geometry) override {
    shape_ = matmul_shape_of(geometry, work_);
    return epilogue_.bind(geometry, host::Matmul<T>::scratch_bytes(geometry.threads));
  }

  void run(Operands x, const Workspace& workspace) const override {
    epilogue_.run(x, workspace, [&](const Workspace& own, const host::Epilogue& epilogue) {
      host::Matmul<T>::run(shape_, x[0], x[1], x[2], own, epilogue);
    });
  }

 private:
  const Work& work_;
  EpilogueLoops epilogue_;
  MatmulShape shape_;
};

/// Frozen weights stay packed as sizes change, so the method is chosen for the nominal ones.
template <class Op, class T>
host::Method method_for(const Program& program, const Work& work) {
  const Window nominal =
      window_of<Op>({program, program.nominal, program.nominal_layouts, 1}, work);
  return host::choose_method(nominal,
                             HostBackend::of(program).allows_winograd && std::is_same_v<T, float>);
}

/// A convolution, its input gradient, or the packing of the weights for either.
template <class Op, class T>
class ConvLauncher final : public Launcher {
 public:
  ConvLauncher(const Program& program, const Step& step)
      : work_(step.works[0]), epilogue_(program, step) {
    kernel_.method = method_for<Op, T>(program, work_);
    kernel_.planar = reads_planes(program, work_);
    if (!std::is_same_v<Op, dsl::Conv>) kernel_.direction = host::Direction::backward;
  }

  Index bind(const Geometry& geometry) override {
    kernel_.window = window_of<Op>(geometry, work_);
    return packs() ? 0 : epilogue_.bind(geometry, kernel_.scratch_bytes(geometry.threads));
  }

  [[nodiscard]] std::optional<Index> output_bytes() const override {
    return packs() ? std::optional(kernel_.packed_size() * Index{sizeof(T)}) : std::nullopt;
  }

  void run(Operands x, const Workspace& workspace) const override {
    if (packs()) return kernel_.pack(x[0], x[1], workspace.threads);
    epilogue_.run(x, workspace, [&](const Workspace& own, const host::Epilogue& epilogue) {
      kernel_.run(x[0], x[1], x[2], own, epilogue);
    });
  }

 private:
  [[nodiscard]] bool packs() const { return work_.kind == Work::Kind::pack; }

  const Work& work_;
  EpilogueLoops epilogue_;
  host::Convolution<T> kernel_;
};

template <class T>
class WeightGradientLauncher final : public Launcher {
 public:
  WeightGradientLauncher(const Program& program, const Step& step)
      : work_(step.works[0]), kernel_{{}, method_for<dsl::ConvWeightGradient, T>(program, work_)} {}

  Index bind(const Geometry& geometry) override {
    kernel_.window = window_of<dsl::ConvWeightGradient>(geometry, work_);
    return kernel_.scratch_bytes(geometry.threads);
  }

  void run(Operands x, const Workspace& workspace) const override {
    kernel_.run(x[0], x[1], x[2], workspace);
  }

 private:
  const Work& work_;
  host::WeightGradient<T> kernel_;
};

template <class T>
using ForwardLauncher = ConvLauncher<dsl::Conv, T>;
template <class T>
using InputGradientLauncher = ConvLauncher<dsl::ConvInputGradient, T>;

constexpr Kernel entries[] = {
    {opcode<dsl::Matmul>, RealTypes::has, matmul_contract, for_reals<MatmulLauncher>},
    {opcode<dsl::Conv>, RealTypes::has, conv_contract, for_reals<ForwardLauncher>},
    {opcode<dsl::ConvInputGradient>, RealTypes::has, input_gradient_contract,
     for_reals<InputGradientLauncher>},
    {opcode<dsl::ConvWeightGradient>, RealTypes::has, weight_gradient_contract,
     for_reals<WeightGradientLauncher>},
};

}  // namespace

Contract matmul_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {.first = {Order::any},
          .others = {Order::any},
          .takes_epilogue = true,
          .most_reduced_columns = most_reduced_columns};
}

Contract input_gradient_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {.first = {Order::channels_last},
          .others = {.packed = true},
          .results = Order::channels_last,
          .takes_epilogue = true,
          .most_reduced_columns = most_reduced_columns};
}

/// A grouped convolution does so little for each element that a copy in front would take as long.
/// So it transposes a row-major image itself.
Contract conv_contract(const Program& program, const dsl::Node& node) {
  Contract contract = input_gradient_contract(program, node);
  if (program.plan.parameters<dsl::Conv>(node).groups > 1)
    contract.first = {Order::channels_last, Order::row_major, true};
  return contract;
}

Contract weight_gradient_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {{Order::channels_last}, {Order::channels_last}};
}

bool reads_planes(const Program& program, const Work& work) {
  const Layout& image = program.nominal_layouts[work.inputs[0]];
  return work.contract.first.also && !image.is_dense(channels_last(image.rank));
}

std::span<const Kernel> products() { return entries; }

}  // namespace etch::detail::host_ops
