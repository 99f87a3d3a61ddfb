// With ETCH_REFERENCE, these run the plain kernels in place of the fast ones.
#include <etch/kernels/attention_rows.hpp>
#include <etch/kernels/host/copy.hpp>
#include <etch/kernels/host/reference.hpp>

#include "../../run/attention.hpp"
#include "../loops.hpp"
#include "families.hpp"

namespace etch::detail::host_ops {
namespace {

template <class T>
std::vector<T> to_channels_last(const Window& window, const T* planes) {
  const Index cells = window.input_cells();
  const Index sample = cells * window.channels;
  std::vector<T> image(static_cast<std::size_t>(window.batch * sample));
  for (Index n = 0; n < window.batch; ++n) {
    host::copy_matrix(image.data() + n * sample, {window.channels, 1}, planes + n * sample,
                      {1, cells}, cells, window.channels, sizeof(T));
  }
  return image;
}

template <class Op>
struct Reference {
  template <class T>
  class Of final : public Launcher {
   public:
    Of(const Program& program, const Step& step)
        : work_(step.works[0]), planar_(reads_planes(program, work_)), epilogue_(program, step) {}

    Index bind(const Geometry& geometry) override {
      const Layout& result = geometry.layouts[work_.outputs[0]];
      const AxisOrder& order = geometry.program.buffer_of(work_.outputs[0]).order;
      result_ = result.around(order[static_cast<std::size_t>(result.rank) - 1], order);
      if constexpr (is<dsl::Matmul>) {
        shape_ = matmul_shape_of(geometry, work_);
      } else {
        window_ = window_of<Op>(geometry, work_);
      }
      return epilogue_.bind(geometry, 0);
    }

    void run(Operands x, const Workspace& workspace) const override {
      if (work_.kind == Work::Kind::pack) {
        std::copy_n(static_cast<const T*>(x[0]), window_.weights(), static_cast<T*>(x[1]));
        return;
      }
      epilogue_.run(x, workspace, [&](const Workspace&, const host::Epilogue& epilogue) {
        compute(x);
        epilogue(0, result_.outer, 0, result_.size);
      });
    }

   private:
    template <class Other>
    static constexpr bool is = std::is_same_v<Op, Other>;

    void compute(Operands x) const {
      using namespace detail::reference;
      if constexpr (is<dsl::Matmul>) matmul<T>(shape_, x[0], x[1], x[2]);
      if constexpr (is<dsl::Conv>)
        convolution<T>(window_, planar_ ? to_channels_last<T>(window_, x[0]).data() : x[0], x[1],
                       x[2]);
      if constexpr (is<dsl::ConvInputGradient>) input_gradient<T>(window_, x[0], x[1], x[2]);
      if constexpr (is<dsl::ConvWeightGradient>) weight_gradient<T>(window_, x[0], x[1], x[2]);
      if constexpr (is<dsl::MaxPool>) pool_choose<T>(window_, x[0], x[2], x[1]);
      if constexpr (is<dsl::PoolPick>) pool_pick<T>(window_, x[0], x[1], x[2]);
      if constexpr (is<dsl::PoolPlace>) pool_place<T>(window_, x[0], x[1], x[2]);
    }

    const Work& work_;
    bool planar_;
    EpilogueLoops epilogue_;
    AxisShape result_;
    Window window_;
    MatmulShape shape_;
  };
};

template <class Op>
constexpr Kernel entry(decltype(Kernel::contract) contract) {
  return {opcode<Op>, RealTypes::has, contract, for_reals<Reference<Op>::template Of>};
}

LauncherPointer attend(const Program& program, const Step& step) {
  return real_launcher(program, step, attention_geometry_of,
                       []<class T>(T, const AttentionGeometry& g, Operands x, const Workspace&) {
                         attend_row_by_row<T>(g.with(x));
                       });
}

constexpr Kernel entries[] = {
    entry<dsl::Matmul>(matmul_contract),
    entry<dsl::Conv>(conv_contract),
    entry<dsl::ConvInputGradient>(input_gradient_contract),
    entry<dsl::ConvWeightGradient>(weight_gradient_contract),
    entry<dsl::MaxPool>(pool_contract),
    entry<dsl::PoolPick>(pool_contract),
    entry<dsl::PoolPlace>(pool_contract),
    {opcode<dsl::Attention>, RealTypes::has, any_strides, attend},
    {opcode<dsl::AttentionGradient>, RealTypes::has, any_strides, attend},
};

}  // namespace

std::span<const Kernel> reference() { return entries; }

}  // namespace etch::detail::host_ops
