// For a block of positions, the patches are a matrix [channels * taps, positions] and the output is
// one of [filters, positions]. Each face is then one product for each group.
#include <algorithm>
#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/cuda/matmul.hpp>
#include <etch/kernels/cuda/unfold.hpp>

namespace etch::detail::cuda {
namespace {

template <class T>
class Unfolded final : public Convolution {
 public:
  Unfolded(Face face, const Window& window, Index budget)
      : face_(face), window_(window), cells_{window.batch, window.filters, window.filters, 1, {}} {
    cells_.axes[2].input = cells_.axes[2].output = window.output_cells();
    const Index each = std::max<Index>(1, (rows() + window.filters) * Index{sizeof(T)});
    step_ = std::max<Index>(1, std::min((budget - blas_bytes_) / each, positions()));
  }

  [[nodiscard]] Index scratch_bytes() const override {
    return blas_bytes_ + (rows() + window_.filters) * step_ * Index{sizeof(T)};
  }

  void run(const Context& context, const ConvolutionArrays& arrays,
           std::byte* scratch) const override {
    if (positions() == 0 && face_ != Face::output) {
      const Index count = face_ == Face::weights
                              ? window_.weights()
                              : window_.batch * window_.channels * window_.input_cells();
      fill_with_zeros(context, face_ == Face::weights ? arrays.weights : arrays.input,
                      count * Index{sizeof(T)});
    }
    for (Index first = 0; first < positions(); first += step_) {
      run_block(context, arrays,
                ColumnBlock::matrix(window_, first, std::min(step_, positions() - first)), scratch);
    }
  }

 private:
  [[nodiscard]] Index rows() const { return window_.channels * window_.taps(); }
  [[nodiscard]] Index positions() const { return window_.batch * window_.output_cells(); }

  void run_block(const Context& context, const ConvolutionArrays& arrays, const ColumnBlock& block,
                 std::byte* scratch) const {
    T* const input = static_cast<T*>(arrays.input);
    T* const weights = static_cast<T*>(arrays.weights);
    T* const output = static_cast<T*>(arrays.output);
    T* const patches = reinterpret_cast<T*>(scratch + blas_bytes_);
    T* const results = patches + rows() * step_;
    if (face_ != Face::input) Columns<T>::unfold(context, window_, block, input, patches);
    if (face_ != Face::output) Columns<T>::unfold(context, cells_, block, output, results);

    const Index count = block.count;
    const Index depth = rows() / window_.groups;
    const Index filters = window_.filters / window_.groups;
    const auto multiply = [&](Index height, Index shared, Index width, bool turns_a, bool turns_b,
                              const MatmulArrays& matrices) {
      const MatmulShape shape{height,
                              shared,
                              width,
                              1,
                              {window_.groups},
                              {turns_a ? 1 : shared, turns_a ? height : 1, {height * shared}},
                              {turns_b ? 1 : width, turns_b ? shared : 1, {shared * width}}};
      const bool adds = face_ == Face::weights && block.first > 0;
      Matmul(context,
             {.shape = shape, .operands = dtype_of<T>, .result = dtype_of<T>, .adds = adds})
          .run(context, matrices, scratch);
    };
    if (face_ == Face::output) {
      multiply(filters, depth, count, false, false, {weights, patches, results});
      Columns<T>::fold(context, cells_, block, results, output);
    } else if (face_ == Face::input) {
      multiply(depth, filters, count, true, false, {weights, results, patches});
      Columns<T>::fold(context, window_, block, patches, input);
    } else {
      multiply(filters, count, depth, false, true, {results, patches, weights});
    }
  }

  Face face_;
  Window window_;
  Window cells_;  // of one cell each, over the output
  Index blas_bytes_ = Matmul::most_scratch_bytes();
  Index step_;
};

}  // namespace

std::unique_ptr<Convolution> plan_with_unfold(DType type, Face face, const Window& window,
                                              Index budget) {
  return RealTypes::visit(type, [&]<class T>(T) -> std::unique_ptr<Convolution> {
    return std::make_unique<Unfolded<T>>(face, window, budget);
  });
}

}  // namespace etch::detail::cuda
