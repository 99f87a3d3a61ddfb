#include <cudnn.h>

#include <algorithm>
#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/layout.hpp>
#include <limits>
#include <span>

namespace etch::detail::cuda {
namespace {

constexpr cudnnDataType_t code_of(float /*zero*/) { return CUDNN_DATA_FLOAT; }
constexpr cudnnDataType_t code_of(double /*zero*/) { return CUDNN_DATA_DOUBLE; }
constexpr cudnnDataType_t code_of(bfloat16 /*zero*/) { return CUDNN_DATA_BFLOAT16; }
constexpr cudnnDataType_t code_of(float16 /*zero*/) { return CUDNN_DATA_HALF; }

void check(cudnnStatus_t status, const char* what) {
  if (status != CUDNN_STATUS_SUCCESS) fail(what, cudnnGetErrorString(status));
}

template <class Struct, cudnnStatus_t (*Create)(Struct**), cudnnStatus_t (*Destroy)(Struct*)>
class Descriptor {
 public:
  Descriptor() { check(Create(&handle_), "creating a cuDNN descriptor"); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { Destroy(handle_); }

  operator Struct*() const { return handle_; }

 private:
  Struct* handle_ = nullptr;
};

using Image =
    Descriptor<cudnnTensorStruct, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>;
using Filter =
    Descriptor<cudnnFilterStruct, cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor>;
using Slide = Descriptor<cudnnConvolutionStruct, cudnnCreateConvolutionDescriptor,
                         cudnnDestroyConvolutionDescriptor>;

/// cuDNN pads both ends alike, takes no empty array, and counts elements in an `int`.
bool can_describe(const Window& window) {
  const auto fits = [](Index count) {
    return count > 0 && count <= std::numeric_limits<int>::max();
  };
  const auto is_even = [](const WindowAxis& axis) {
    const Index room = axis.input + 2 * axis.padding - axis.span(1);
    return room >= 0 && axis.output == room / axis.stride + 1;
  };
  return fits(window.batch * window.channels * window.input_cells()) &&
         fits(window.batch * window.filters * window.output_cells()) && fits(window.weights()) &&
         std::ranges::all_of(window.axes, is_even);
}

// Winograd's and Fourier's transforms mix the cells of a whole tile, so that a NaN or a large value
// would reach outputs whose window does not hold it. The other algorithms are plain sums.
bool is_plain_sum(cudnnConvolutionFwdAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM ||
         algorithm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM ||
         algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM ||
         algorithm == CUDNN_CONVOLUTION_FWD_ALGO_DIRECT;
}

bool is_plain_sum(cudnnConvolutionBwdDataAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_0 ||
         algorithm == CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
}

bool is_plain_sum(cudnnConvolutionBwdFilterAlgo_t algorithm) {
  return algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0 ||
         algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1 ||
         algorithm == CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3;
}

/// Two leading numbers, and one for each of the last `axes` of a window.
struct Extents {
  int numbers[2 + window_axes] = {};

  Extents(const Window& window, int axes, Index WindowAxis::* member, Index first = 0,
          Index second = 0) {
    numbers[0] = static_cast<int>(first);
    numbers[1] = static_cast<int>(second);
    for (int a = 0; a < axes; ++a)
      numbers[2 + a] = static_cast<int>(window.axes[window_axes - axes + a].*member);
  }

  [[nodiscard]] const int* spatial() const { return numbers + 2; }
};

class Cudnn final : public Convolution {
 public:
  Cudnn(const ArrayForm& form, Face face, const Window& window, bool tf32)
      : face_(face),
        single_(form.type != DType::f64),
        math_(is_16_bit(form.type) || (single_ && tf32) ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH) {
    const auto element = ParameterTypes::visit(form.type, [](auto zero) { return code_of(zero); });
    const WindowAxis& depth = window.axes[0];
    const int axes = depth.input * depth.output * depth.kernel == 1 && depth.padding == 0 ? 2 : 3;
    const auto describe = [&](const Image& image, Index channels, Index WindowAxis::* cells) {
      const Extents sizes(window, axes, cells, window.batch, channels);
      int strides[2 + window_axes] = {};
      const AxisOrder order = form.channels_last ? channels_last(axes + 2) : row_major;
      for (int place = axes + 1, stride = 1; place >= 0; stride *= sizes.numbers[order[place--]])
        strides[order[place]] = stride;
      check(cudnnSetTensorNdDescriptor(image, element, axes + 2, sizes.numbers, strides),
            "cudnnSetTensorNdDescriptor");
    };
    describe(input_, window.channels, &WindowAxis::input);
    describe(output_, window.filters, &WindowAxis::output);
    const Extents filter(window, axes, &WindowAxis::kernel, window.filters,
                         window.channels / window.groups);
    check(cudnnSetFilterNdDescriptor(filter_, element,
                                     form.channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                     axes + 2, filter.numbers),
          "cudnnSetFilterNdDescriptor");
    check(cudnnSetConvolutionNdDescriptor(
              slide_, axes, Extents(window, axes, &WindowAxis::padding).spatial(),
              Extents(window, axes, &WindowAxis::stride).spatial(),
              Extents(window, axes, &WindowAxis::dilation).spatial(), CUDNN_CROSS_CORRELATION,
              single_ ? CUDNN_DATA_FLOAT : CUDNN_DATA_DOUBLE),
          "cudnnSetConvolutionNdDescriptor");
    check(cudnnSetConvolutionGroupCount(slide_, static_cast<int>(window.groups)),
          "cudnnSetConvolutionGroupCount");
    check(cudnnSetConvolutionMathType(slide_, math_), "cudnnSetConvolutionMathType");
  }

  /// Says whether any algorithm will do.
  bool choose(cudnnHandle_t dnn, Index budget) {
    if (face_ == Face::output) {
      return choose<cudnnConvolutionFwdAlgoPerf_t>(budget, cudnnGetConvolutionForwardAlgorithm_v7,
                                                   cudnnGetConvolutionForwardWorkspaceSize, dnn,
                                                   input_, filter_, slide_, output_);
    }
    if (face_ == Face::input) {
      return choose<cudnnConvolutionBwdDataAlgoPerf_t>(
          budget, cudnnGetConvolutionBackwardDataAlgorithm_v7,
          cudnnGetConvolutionBackwardDataWorkspaceSize, dnn, filter_, output_, slide_, input_);
    }
    return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
        budget, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
        cudnnGetConvolutionBackwardFilterWorkspaceSize, dnn, input_, output_, slide_, filter_);
  }

  [[nodiscard]] Index scratch_bytes() const override { return static_cast<Index>(bytes_); }

  void run(const Context& context, const ConvolutionArrays& x, std::byte* scratch) const override {
    static constexpr float floats[] = {1, 0};
    static constexpr double doubles[] = {1, 0};
    const void* one = single_ ? static_cast<const void*>(floats) : doubles;
    const void* zero = single_ ? static_cast<const void*>(floats + 1) : doubles + 1;
    check(cudnnSetStream(context.dnn, context.stream), "cudnnSetStream");
    if (face_ == Face::output) {
      check(cudnnConvolutionForward(context.dnn, one, input_, x.input, filter_, x.weights, slide_,
                                    static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), scratch,
                                    bytes_, zero, output_, x.output),
            "cudnnConvolutionForward");
    } else if (face_ == Face::input) {
      check(cudnnConvolutionBackwardData(context.dnn, one, filter_, x.weights, output_, x.output,
                                         slide_,
                                         static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_),
                                         scratch, bytes_, zero, input_, x.input),
            "cudnnConvolutionBackwardData");
    } else {
      check(cudnnConvolutionBackwardFilter(context.dnn, one, input_, x.input, output_, x.output,
                                           slide_,
                                           static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_),
                                           scratch, bytes_, zero, filter_, x.weights),
            "cudnnConvolutionBackwardFilter");
    }
  }

 private:
  template <class Candidate, class List, class Measure, class... Problem>
  bool choose(Index budget, List list, Measure measure, const Problem&... problem) {
    constexpr int wanted = 16;
    Candidate candidates[wanted];
    int count = 0;
    if (list(problem..., wanted, &count, candidates) != CUDNN_STATUS_SUCCESS) return false;
    for (const Candidate& candidate : std::span(candidates, static_cast<std::size_t>(count))) {
      const bool rounds = candidate.mathType == CUDNN_TENSOR_OP_MATH ||
                          candidate.mathType == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
      if (candidate.status != CUDNN_STATUS_SUCCESS || !is_plain_sum(candidate.algo) ||
          candidate.determinism != CUDNN_DETERMINISTIC || (rounds && math_ == CUDNN_FMA_MATH)) {
        continue;
      }
      algorithm_ = candidate.algo;
      if (measure(problem..., candidate.algo, &bytes_) == CUDNN_STATUS_SUCCESS &&
          scratch_bytes() <= budget)
        return true;
    }
    return false;
  }

  Face face_;
  bool single_;           // whether it adds up in floats
  cudnnMathType_t math_;  // the default would let floats be rounded to TF32
  Image input_;
  Image output_;
  Filter filter_;
  Slide slide_;
  int algorithm_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

cudnnContext* create_dnn() {
  cudnnHandle_t handle = nullptr;
  check(cudnnCreate(&handle), "cudnnCreate");
  return handle;
}

std::unique_ptr<Convolution> plan_with_cudnn(const Context& context, const ArrayForm& form,
                                             Face face, const Window& window, Index budget) {
  if (!can_describe(window)) return nullptr;
  auto convolution = std::make_unique<Cudnn>(form, face, window, context.tf32);
  return convolution->choose(context.dnn, budget) ? std::move(convolution) : nullptr;
}

}  // namespace etch::detail::cuda
