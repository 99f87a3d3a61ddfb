// The steps that are products, and so may have an epilogue: matmul and convolution.
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/matmul.hpp>

#include "launchers.hpp"

namespace etch::detail {
namespace {

using dsl::opcode;

/// Two inputs, one output, and perhaps an epilogue.
class ProductLauncher : public Launcher {
 public:
  ProductLauncher(const Program& program, const Step& step, const void* const* kernels)
      : step_(step),
        op_(program.node(step.work.node).op),
        loop_(step.epilogue ? make_loop(*step.epilogue, kernels) : host::Loop()) {}

 protected:
  [[nodiscard]] const Work& work() const { return step_.work; }
  [[nodiscard]] dsl::Opcode op() const { return op_; }

  [[nodiscard]] host::Direction direction() const {
    return op_ == opcode<dsl::Conv> ? host::Direction::forward : host::Direction::backward;
  }

  void bind_epilogue(const Geometry& geometry) {
    if (!step_.epilogue) return;
    const LoopShape shape = loop_shape_of(geometry, *step_.epilogue, step_.work.outputs[0]);
    loop_.plan_blocks(shape.space, shape.operands());
  }

  [[nodiscard]] host::Epilogue epilogue(Operands operands) const {
    return step_.epilogue ? host::Epilogue{&loop_, operands.data + 3} : host::Epilogue{};
  }

 private:
  const Step& step_;
  dsl::Opcode op_;
  host::Loop loop_;
};

template <class T>
class MatmulLauncher final : public ProductLauncher {
 public:
  using ProductLauncher::ProductLauncher;

  Index bind(const Geometry& geometry) override {
    shape_ = matmul_shape_of(geometry, work());
    bind_epilogue(geometry);
    return host::Matmul<T>::scratch_bytes(geometry.threads);
  }

  void run(Operands x, const Workspace& workspace) const override {
    host::Matmul<T>::run(shape_, x[0], x[1], x[2], workspace, epilogue(x));
  }

 private:
  MatmulShape shape_;
};

template <class T>
class PackLauncher final : public ProductLauncher {
 public:
  using ProductLauncher::ProductLauncher;

  Index bind(const Geometry& geometry) override {
    window_ = window_of(geometry, work());
    return 0;
  }

  [[nodiscard]] std::optional<Index> output_bytes() const override {
    return host::Convolution<T>::packed_size(window_, direction()) * Index{sizeof(T)};
  }

  void run(Operands x, const Workspace& workspace) const override {
    host::Convolution<T>::pack(window_, direction(), x[0], x[1], workspace.threads);
  }

 private:
  Window window_;
};

template <class T>
class ConvLauncher final : public ProductLauncher {
 public:
  using ProductLauncher::ProductLauncher;

  Index bind(const Geometry& geometry) override {
    window_ = window_of(geometry, work());
    bind_epilogue(geometry);
    return op() == opcode<dsl::ConvWeightGradient>
               ? host::WeightGradient<T>::scratch_bytes(window_, geometry.threads)
               : host::Convolution<T>::scratch_bytes(window_, direction(), geometry.threads);
  }

  void run(Operands x, const Workspace& workspace) const override {
    if (op() == opcode<dsl::ConvWeightGradient>) {
      host::WeightGradient<T>::run(window_, x[0], x[1], x[2], workspace);
    } else {
      host::Convolution<T>::run(window_, direction(), x[0], x[1], x[2], workspace, epilogue(x));
    }
  }

 private:
  Window window_;
};

}  // namespace

std::unique_ptr<Launcher> make_product_launcher(const Program& program, const Step& step,
                                                const void* const* kernels) {
  const dsl::Node& node = program.node(step.work.node);
  return for_reals(program, step.work, [&]<class T>(T) -> std::unique_ptr<Launcher> {
    if (step.work.kind == Work::Kind::pack)
      return std::make_unique<PackLauncher<T>>(program, step, kernels);
    if (is_one_of<dsl::Matmul>(node))
      return std::make_unique<MatmulLauncher<T>>(program, step, kernels);
    if (is_convolution(node)) return std::make_unique<ConvLauncher<T>>(program, step, kernels);
    return nullptr;
  });
}

}  // namespace etch::detail
