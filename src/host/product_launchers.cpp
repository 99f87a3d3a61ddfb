// The steps that are products, and so may have an epilogue: matmul and convolution.
#include <etch/kernels/host/convolution.hpp>
#include <etch/kernels/host/matmul.hpp>

#include "launchers.hpp"

namespace etch::detail {
namespace {

template <class T>
class MatmulLauncher final : public Launcher {
 public:
  MatmulLauncher(const Step& step, const void* const* kernels)
      : work_(step.work), epilogue_(step, kernels) {}

  Index bind(const Geometry& geometry) override {
    shape_ = matmul_shape_of(geometry, work_);
    epilogue_.bind(geometry);
    return host::Matmul<T>::scratch_bytes(geometry.threads);
  }

  void run(Operands x, const Workspace& workspace) const override {
    host::Matmul<T>::run(shape_, x[0], x[1], x[2], workspace, epilogue_.on(x));
  }

 private:
  const Work& work_;
  EpilogueLoop epilogue_;
  MatmulShape shape_;
};

/// A convolution, its weight gradient, or the packing of its weights.
template <class T>
class ConvLauncher final : public Launcher {
 public:
  /// Frozen weights stay packed as sizes change, so the method is chosen for the nominal ones.
  ConvLauncher(const Program& program, const Step& step, const void* const* kernels,
               bool allows_winograd)
      : work_(step.work),
        epilogue_(step, kernels),
        of_weights_(is_one_of<dsl::ConvWeightGradient>(program.node(work_.node))) {
    const Window nominal = window_of({program, program.nominal, program.nominal_views, 1}, work_);
    kernel_.method = host::choose_method(nominal, allows_winograd && std::is_same_v<T, float>);
    kernel_.planar = reads_planes(program, work_);
    if (!is_one_of<dsl::Conv>(program.node(work_.node)))
      kernel_.direction = host::Direction::backward;
  }

  Index bind(const Geometry& geometry) override {
    kernel_.window = window_of(geometry, work_);
    epilogue_.bind(geometry);
    if (packs()) return 0;
    return of_weights_ ? gradient().scratch_bytes(geometry.threads)
                       : kernel_.scratch_bytes(geometry.threads);
  }

  [[nodiscard]] std::optional<Index> output_bytes() const override {
    return packs() ? std::optional(kernel_.packed_size() * Index{sizeof(T)}) : std::nullopt;
  }

  void run(Operands x, const Workspace& workspace) const override {
    if (packs()) {
      kernel_.pack(x[0], x[1], workspace.threads);
    } else if (of_weights_) {
      gradient().run(x[0], x[1], x[2], workspace);
    } else {
      kernel_.run(x[0], x[1], x[2], workspace, epilogue_.on(x));
    }
  }

 private:
  [[nodiscard]] bool packs() const { return work_.kind == Work::Kind::pack; }
  [[nodiscard]] host::WeightGradient<T> gradient() const {
    return {kernel_.window, kernel_.method};
  }

  const Work& work_;
  EpilogueLoop epilogue_;
  bool of_weights_;
  host::Convolution<T> kernel_;
};

}  // namespace

std::unique_ptr<Launcher> make_product_launcher(const Program& program, const Step& step,
                                                const void* const* kernels, bool allows_winograd) {
  const dsl::Node& node = program.node(step.work.node);
  return for_reals(program, step.work, [&]<class T>(T) -> std::unique_ptr<Launcher> {
    if (is_one_of<dsl::Matmul>(node)) return std::make_unique<MatmulLauncher<T>>(step, kernels);
    if (!is_convolution(node)) return nullptr;
    return std::make_unique<ConvLauncher<T>>(program, step, kernels, allows_winograd);
  });
}

}  // namespace etch::detail
