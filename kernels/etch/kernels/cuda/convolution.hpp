// The three faces of convolution in two ways.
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

/// How all three arrays lie.
struct ArrayForm {
  DType type;
  bool channels_last;  // or else row-major

  bool operator==(const ArrayForm&) const = default;
};

/// cuDNN may read its arrays in words of this size.
inline constexpr Index cudnn_alignment = 16;

/// cuDNN's first choice among the plain sums that repeat their bits and fit the budget. Null if
/// there is none, or if cuDNN cannot describe the window.
std::unique_ptr<Convolution> plan_with_cudnn(const Context& context, const ArrayForm& form,
                                             Face face, const Window& window, Index budget);

/// For row-major arrays of float or double. It unfolds as many positions at a time as fit the
/// budget, but at least one.
std::unique_ptr<Convolution> plan_with_unfold(DType type, Face face, const Window& window,
                                              Index budget);

}  // namespace etch::detail::cuda
