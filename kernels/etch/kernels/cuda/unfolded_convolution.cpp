// For a block of positions, the patches are a matrix [channels * taps, positions] and the output is
// one of [filters, positions]. Each face is then one product for each group.
#include <algorithm>
#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/cuda/matmul.hpp>
#include <etch/kernels/cuda/window.hpp>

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
    if (face_ != Face::input) Windows<T>::unfold(context, window_, block, input, patches);
    if (face_ != Face::output) Windows<T>::unfold(context, cells_, block, output, results);

    const Index count = block.count;
    const Index depth = rows() / window_.groups;
    const Index filters = window_.filters / window_.groups;
    const auto product = [&](Index height, Index shared, Index width, bool turns_a, bool turns_b) {
      return MatmulShape{height,
                         shared,
                         width,
                         1,
                         {window_.groups},
                         {turns_a ? 1 : shared, turns_a ? height : 1, {height * shared}},
                         {turns_b ? 1 : width, turns_b ? shared : 1, {shared * width}}};
    };
    if (face_ == Face::output) {
      matmul(context, product(filters, depth, count, false, false), weights, patches, results,
             scratch);
      Windows<T>::fold(context, cells_, block, results, output);
    } else if (face_ == Face::input) {
      matmul(context, product(depth, filters, count, true, false), weights, results, patches,
             scratch);
      Windows<T>::fold(context, window_, block, patches, input);
    } else {
      matmul(context, product(filters, count, depth, false, true), results, patches, weights,
             scratch, block.first > 0);
    }
  }

  Face face_;
  Window window_;
  Window cells_;  // of one cell each, over the output
  Index blas_bytes_ = matmul_scratch_bytes();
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
