// The three faces of convolution on row-major arrays of float or double, in two ways.
#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/window.hpp>
#include <memory>

namespace etch::detail::cuda {

/// Which of the three arrays is computed from the other two.
enum class Face : std::uint8_t { output, input, weights };

struct ConvolutionArrays {
  void* input;
  void* weights;
  void* output;
};

/// One face, for one window.
class Convolution {
 public:
  Convolution() = default;
  Convolution(const Convolution&) = delete;
  Convolution& operator=(const Convolution&) = delete;
  virtual ~Convolution() = default;

  [[nodiscard]] virtual Index scratch_bytes() const = 0;
  virtual void run(const Context& context, const ConvolutionArrays& arrays,
                   std::byte* scratch) const = 0;
};

/// Null if etch was built without cuDNN.
cudnnContext* create_dnn();

/// cuDNN's first choice among the plain sums that repeat their bits and fit the budget. Null if
/// there is none, or if cuDNN cannot describe the window.
std::unique_ptr<Convolution> plan_with_cudnn(const Context& context, DType type, Face face,
                                             const Window& window, Index budget);

/// Unfolds as many positions at a time as fit the budget, but at least one.
std::unique_ptr<Convolution> plan_with_unfold(DType type, Face face, const Window& window,
                                              Index budget);

}  // namespace etch::detail::cuda
