// A convolution on arrays that may not lie as its method takes them. Those pass through copies.
#pragma once

#include <etch/kernels/cuda/convolution.hpp>
#include <etch/kernels/cuda/copy.hpp>

namespace etch::detail::cuda {

struct TypedLayout {
  DType type;
  Layout layout;
};

class RearrangedConvolution {
 public:
  /// `arrays` are the input, the weights and the output. It takes cuDNN in the `wanted` form if it
  /// can, then cuDNN on row-major reals, and then unfolding. Without a handle for cuDNN it unfolds.
  RearrangedConvolution(const Context& context, const ArrayForm& wanted, Face face,
                        const Window& window, const std::array<TypedLayout, 3>& arrays);

  [[nodiscard]] Index scratch_bytes() const { return copied_bytes_ + method_->scratch_bytes(); }
  void run(const Context& context, const ConvolutionArrays& arrays, std::byte* scratch) const;

 private:
  struct Array {
    Index bytes = 0;               // as the method takes it
    Index offset = 0;              // of its copy in the scratch
    std::unique_ptr<Copy> copy{};  // if it has one
  };

  std::unique_ptr<Convolution> method_;
  bool needs_alignment_ = true;
  std::size_t result_;  // which of the arrays that is
  Array arrays_[3];
  Index copied_bytes_ = 0;
};

}  // namespace etch::detail::cuda
