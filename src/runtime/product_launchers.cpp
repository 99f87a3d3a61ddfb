// The steps that are products, and so may have an epilogue: matmul and convolution.
#include <algorithm>
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/matmul.hpp>

#include "loop_launchers.hpp"
#include "window_launchers.hpp"

namespace etch::detail {
namespace {

using dsl::opcode;

host::Direction direction_of(dsl::Opcode op) {
  return op == opcode<dsl::Conv> ? host::Direction::forward : host::Direction::backward;
}

/// Two inputs, one output, and perhaps an epilogue.
template <class T>
class ProductLauncher : public PrimitiveLauncher<T> {
 public:
  ProductLauncher(const Program& program, const Step& step, const host::TileKernel* const* kernels)
      : PrimitiveLauncher<T>(program, step),
        step_(step),
        loop_(step.epilogue ? make_loop(*step.epilogue, kernels) : host::Loop()) {}

 protected:
  void bind_epilogue(const Geometry& geometry) {
    if (step_.epilogue) plan_loop(loop_, *step_.epilogue, geometry, step_.work.outputs[0]);
  }
  [[nodiscard]] host::Epilogue epilogue(std::byte* const* data) const {
    return step_.epilogue ? host::Epilogue{&loop_, data + 3} : host::Epilogue{};
  }

 private:
  const Step& step_;
  host::Loop loop_;
};

template <class T>
class MatmulLauncher final : public ProductLauncher<T> {
 public:
  using ProductLauncher<T>::ProductLauncher;

  Index bind(const Geometry& geometry) override {
    const View& a = geometry.views[this->work().inputs[0]];
    const View& result = geometry.views[this->work().outputs[0]];
    const int batch_rank = result.rank - 2;
    const auto describe = [&](const View& view) {
      const View stretched = broadcast_view(view, result);
      MatmulShape::Operand operand{view.strides[view.rank - 2], view.strides[view.rank - 1]};
      std::copy_n(stretched.strides, batch_rank, operand.batch);
      return operand;
    };
    shape_ = {.rows = result.sizes[batch_rank],
              .depth = a.sizes[a.rank - 1],
              .columns = result.sizes[batch_rank + 1],
              .batch_rank = batch_rank,
              .a = describe(a),
              .b = describe(geometry.views[this->work().inputs[1]])};
    std::copy_n(result.sizes, batch_rank, shape_.batch);
    this->bind_epilogue(geometry);
    return host::Matmul<T>::scratch_bytes(geometry.threads);
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    host::Matmul<T>::run(shape_, this->at(data, 0), this->at(data, 1), this->at(data, 2), workspace,
                         this->epilogue(data));
  }

 private:
  MatmulShape shape_;
};

template <class T>
class PackLauncher final : public ProductLauncher<T> {
 public:
  using ProductLauncher<T>::ProductLauncher;

  Index bind(const Geometry& geometry) override {
    window_ = window_of(geometry, this->work().node);
    return 0;
  }
  [[nodiscard]] std::optional<Index> output_bytes() const override {
    return host::Convolution<T>::packed_size(window_, direction_of(this->op())) * Index{sizeof(T)};
  }
  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    host::Convolution<T>::pack(window_, direction_of(this->op()), this->at(data, 0),
                               this->at(data, 1), workspace.threads);
  }

 private:
  Window window_;
};

template <class T>
class ConvLauncher final : public ProductLauncher<T> {
 public:
  using ProductLauncher<T>::ProductLauncher;

  Index bind(const Geometry& geometry) override {
    window_ = window_of(geometry, this->work().node);
    this->bind_epilogue(geometry);
    return this->op() == opcode<dsl::ConvWeightGradient>
               ? host::WeightGradient<T>::scratch_bytes(window_, geometry.threads)
               : host::Convolution<T>::scratch_bytes(window_, direction_of(this->op()),
                                                     geometry.threads);
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    const T* first = this->at(data, 0);
    const T* second = this->at(data, 1);
    if (this->op() == opcode<dsl::ConvWeightGradient>) {
      host::WeightGradient<T>::run(window_, first, second, this->at(data, 2), workspace);
    } else {
      host::Convolution<T>::run(window_, direction_of(this->op()), first, second, this->at(data, 2),
                                workspace, this->epilogue(data));
    }
  }

 private:
  Window window_;
};

}  // namespace

std::unique_ptr<Launcher> make_product_launcher(const Program& program, const Step& step,
                                                const host::TileKernel* const* kernels) {
  if (step.work.kind == Work::Kind::pack)
    return make_for_reals<PackLauncher>(program, step, kernels);
  switch (program.node(step.work.node).op) {
    case opcode<dsl::Matmul>: return make_for_reals<MatmulLauncher>(program, step, kernels);
    case opcode<dsl::Conv>:
    case opcode<dsl::ConvInputGradient>:
    case opcode<dsl::ConvWeightGradient>:
      return make_for_reals<ConvLauncher>(program, step, kernels);
    default: return nullptr;
  }
}

}  // namespace etch::detail
