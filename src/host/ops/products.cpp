// Matmul and convolution.
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/linear.hpp>
#include <etch/kernels/host/matmul.hpp>
#include <etch/kernels/host/packed_matmul.hpp>

#include "../loops.hpp"
#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

template <class T>
class MatmulLauncher final : public Launcher {
 public:
  MatmulLauncher(const Program& program, const Step& step)
      : work_(step.works[0]), epilogue_(program, step) {}

  Index bind(const Geometry& geometry) override {
    shape_ = matmul_shape_of(geometry, work_);
    return epilogue_.bind(geometry, host::Matmul<T>::scratch_bytes(geometry.threads));
  }

  [[nodiscard]] double multiply_adds() const override { return shape_.multiply_adds(); }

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

/// A product of two matrices of floats, which may be stored in 16 bits.
class LinearLauncher final : public Launcher {
 public:
  LinearLauncher(const Program& program, const Step& step)
      : work_(step.works[0]),
        epilogue_(program, step),
        inputs_(program.node_of(work_.inputs[0]).type),
        weights_(program.node_of(work_.inputs[1]).type) {}

  Index bind(const Geometry& geometry) override {
    shape_ = matmul_shape_of(geometry, work_);
    return epilogue_.bind(geometry, std::max(host::Matmul<float>::scratch_bytes(geometry.threads),
                                             host::linear_scratch_bytes(geometry.threads)));
  }

  [[nodiscard]] double multiply_adds() const override { return shape_.multiply_adds(); }

  void run(Operands x, const Workspace& workspace) const override {
    epilogue_.run(x, workspace, [&](const Workspace& own, const host::Epilogue& epilogue) {
      if (inputs_ != DType::f32 || weights_ != DType::f32 ||
          host::suits_linear(shape_, own.threads)) {
        host::linear(shape_, {x.data[0], inputs_}, {x.data[1], weights_}, x[2], own, epilogue);
      } else {
        host::Matmul<float>::run(shape_, x[0], x[1], x[2], own, epilogue);
      }
    });
  }

 private:
  const Work& work_;
  EpilogueLoops epilogue_;
  DType inputs_;
  DType weights_;
  MatmulShape shape_;
};

/// Runs a kernel whose second operand is packed, or packs that operand for it.
template <class T, class Product>
class PackingLauncher : public Launcher {
 public:
  PackingLauncher(const Program& program, const Step& step)
      : work_(step.works[0]), epilogue_(program, step) {}

  [[nodiscard]] std::optional<Index> output_bytes() const override {
    return packs() ? std::optional(kernel_.packed_size() * Index{sizeof(T)}) : std::nullopt;
  }

  void run(Operands x, const Workspace& workspace) const override {
    if (packs()) return kernel_.pack(x[0], x[1], workspace.threads);
    epilogue_.run(x, workspace, [&](const Workspace& own, const host::Epilogue& epilogue) {
      kernel_.run(x[0], x[1], x[2], own, epilogue);
    });
  }

 protected:
  [[nodiscard]] bool packs() const { return work_.kind == Work::Kind::pack; }

  const Work& work_;
  EpilogueLoops epilogue_;
  Product kernel_;
};

/// A product with a matrix that is the same at each step of a loop, or the packing of that.
template <class T>
class PackedMatmulLauncher final : public PackingLauncher<T, host::PackedMatmul<T>> {
 public:
  using PackingLauncher<T, host::PackedMatmul<T>>::PackingLauncher;

  Index bind(const Geometry& geometry) override {
    host::PackedMatmul<T>& kernel = this->kernel_;
    if (!this->packs()) {
      kernel.shape = matmul_shape_of(geometry, this->work_);
      return this->epilogue_.bind(geometry, kernel.scratch_bytes(geometry.threads));
    }
    const Layout& b = geometry.layouts[this->work_.inputs[0]];
    kernel.shape = {
        .depth = b.sizes[0], .columns = b.sizes[1], .a = {}, .b = {b.strides[0], b.strides[1]}};
    return 0;
  }

  [[nodiscard]] double multiply_adds() const override {
    return this->kernel_.shape.multiply_adds();
  }
};

bool packs_matrix(const Program& program, const dsl::Node& node) {
  return program.is_body && program.is_frozen(node.operands[1]) &&
         program.plan.shape(node.shape).rank == 2;
}

bool is_linear(const Program& program, const dsl::Node& node) {
  return node.type == DType::f32 && program.plan.shape(node.shape).rank == 2 &&
         !packs_matrix(program, node);
}

Contract product_contract(const Program& program, const dsl::Node& node) {
  Contract contract = matmul_contract(program, node);
  contract.others.packed = packs_matrix(program, node);
  contract.first.takes_16_bits = contract.others.takes_16_bits = is_linear(program, node);
  contract.row_by_row = true;
  return contract;
}

LauncherPointer multiply(const Program& program, const Step& step) {
  const dsl::Node& node = program.node(step.works[0].node);
  if (is_linear(program, node)) return std::make_unique<LinearLauncher>(program, step);
  return packs_matrix(program, node) ? for_reals<PackedMatmulLauncher>(program, step)
                                     : for_reals<MatmulLauncher>(program, step);
}

/// The method for a call's image, and the one for the best image that the graph allows. Weights are
/// packed for the second, which serves the first too. So frozen ones stay packed as sizes change.
struct Methods {
  host::Method now;
  host::Method at_best;
};

template <class T>
Methods methods_for(const Geometry& geometry, const Work& work, const Window& window) {
  const Program& program = geometry.program;
  const bool transforms = HostBackend::of(program).allows_winograd && std::is_same_v<T, float>;
  const dsl::Shape image = program.shape(program.node(work.node).operands[0]);
  Window large = window;
  if (!image.dims[0].is_static()) large.batch = Index{1} << 10;
  for (int a = 2; a < image.rank; ++a) {
    WindowAxis& axis = large.axes[window_axes - image.rank + a];
    if (!image.dims[a].is_static()) axis.input = axis.output = axis.dilation << 12;
  }
  const host::Method at_best = host::choose_method(large, transforms);
  return {host::choose_method(window, at_best == host::Method::winograd), at_best};
}

/// Gives a kernel its window and its method. The scratch bytes suffice for either method.
template <class Op, class T, class Kernel>
Index bind_window(Kernel& kernel, const Geometry& geometry, const Work& work) {
  kernel.window = window_of<Op>(geometry, work);
  const Methods methods = methods_for<T>(geometry, work, kernel.window);
  kernel.method = methods.at_best;
  if (work.kind == Work::Kind::pack) return 0;
  Index bytes = kernel.scratch_bytes(geometry.threads);
  if (kernel.method == host::Method::winograd) {
    kernel.method = host::Method::direct;
    bytes = std::max(bytes, kernel.scratch_bytes(geometry.threads));
  }
  kernel.method = methods.now;
  return bytes;
}

/// A convolution, its input gradient, or the packing of the weights for either.
template <class Op, class T>
class ConvLauncher final : public PackingLauncher<T, host::Convolution<T>> {
 public:
  ConvLauncher(const Program& program, const Step& step)
      : PackingLauncher<T, host::Convolution<T>>(program, step) {
    this->kernel_.planar = reads_planes(program, this->work_);
    if (!std::is_same_v<Op, dsl::Conv>) this->kernel_.direction = host::Direction::backward;
  }

  Index bind(const Geometry& geometry) override {
    const Index bytes = bind_window<Op, T>(this->kernel_, geometry, this->work_);
    return this->packs() ? 0 : this->epilogue_.bind(geometry, bytes);
  }

  [[nodiscard]] double multiply_adds() const override {
    return this->packs() ? 0 : host::multiply_adds(this->kernel_.window, this->kernel_.method);
  }
};

template <class T>
class WeightGradientLauncher final : public Launcher {
 public:
  WeightGradientLauncher(const Program& /*program*/, const Step& step) : work_(step.works[0]) {}

  Index bind(const Geometry& geometry) override {
    return bind_window<dsl::ConvWeightGradient, T>(kernel_, geometry, work_);
  }

  [[nodiscard]] double multiply_adds() const override {
    return host::multiply_adds(kernel_.window, kernel_.method);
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
    {opcode<dsl::Matmul>, RealTypes::has, product_contract, multiply},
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
