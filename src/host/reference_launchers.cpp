// With ETCH_REFERENCE, these run the plain kernels in place of the fast ones.
#include <etch/kernels/host/reference.hpp>

#include "launchers.hpp"

namespace etch::detail {
namespace {

using dsl::opcode;

template <class T>
class ReferenceLauncher final : public Launcher {
 public:
  ReferenceLauncher(const dsl::Node& node, const Step& step, const void* const* kernels)
      : work_(step.work), node_(node), epilogue_(step, kernels) {}

  Index bind(const Geometry& geometry) override {
    const ArrayId output = work_.outputs[0];
    result_ = as_matrices(geometry.views[output], geometry.program.buffer_of(output).order)
                  .value_or(View{});
    if (has_window(node_)) {
      window_ = window_of(geometry, work_);
    } else {
      shape_ = matmul_shape_of(geometry, work_);
    }
    planar_ = reads_planes(geometry.program, work_);
    epilogue_.bind(geometry);
    return 0;
  }

  void run(Operands x, const Workspace& /*workspace*/) const override {
    if (work_.kind == Work::Kind::pack) {
      std::copy_n(static_cast<const T*>(x[0]), window_.weights(), static_cast<T*>(x[1]));
      return;
    }
    switch (node_.op) {
      case opcode<dsl::Conv>:
        reference::convolution<T>(window_, planar_ ? interleaved(x[0]).data() : x[0], x[1], x[2]);
        break;
      case opcode<dsl::ConvInputGradient>:
        reference::input_gradient<T>(window_, x[0], x[1], x[2]);
        break;
      case opcode<dsl::ConvWeightGradient>:
        reference::weight_gradient<T>(window_, x[0], x[1], x[2]);
        break;
      case opcode<dsl::PoolChoose>: reference::pool_choose<T>(window_, x[0], x[1], x[2]); break;
      case opcode<dsl::PoolPick>: reference::pool_pick<T>(window_, x[0], x[1], x[2]); break;
      case opcode<dsl::PoolPlace>: reference::pool_place<T>(window_, x[0], x[1], x[2]); break;
      default: reference::matmul<T>(shape_, x[0], x[1], x[2]);
    }
    epilogue_.on(x)(0, result_.sizes[0] * result_.sizes[1], 0, result_.sizes[2]);
  }

 private:
  [[nodiscard]] std::vector<T> interleaved(const T* planes) const {
    const Index cells = window_.input_cells();
    const Index sample = cells * window_.channels;
    std::vector<T> image(static_cast<std::size_t>(window_.batch * sample));
    for (Index i = 0; i < std::ssize(image); ++i) {
      image[static_cast<std::size_t>(i)] =
          planes[i / sample * sample + i % window_.channels * cells +
                 i % sample / window_.channels];
    }
    return image;
  }

  const Work& work_;
  bool planar_ = false;
  dsl::Node node_;
  EpilogueLoop epilogue_;
  View result_;
  Window window_;
  MatmulShape shape_;
};

}  // namespace

std::unique_ptr<Launcher> make_reference_launcher(const Program& program, const Step& step,
                                                  const void* const* kernels) {
  const dsl::Node& node = program.node(step.work.node);
  if (!is_convolution(node) &&
      !is_one_of<dsl::Matmul, dsl::PoolChoose, dsl::PoolPick, dsl::PoolPlace>(node))
    return nullptr;
  return for_reals(program, step.work, [&]<class T>(T) {
    return std::make_unique<ReferenceLauncher<T>>(node, step, kernels);
  });
}

}  // namespace etch::detail
