// Convolution by Winograd's transforms, for dense 3x3 windows of stride 1 on floats. It takes a
// quarter of the multiplications. A dilated window is a plain one on each of several lattices.
// Where the transforms would be inaccurate (winograd_accuracy.hpp), plain sums take their place.
#pragma once

#include <etch/kernels/host/epilogue.hpp>
#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/scratch.hpp>
#include <etch/kernels/window.hpp>

namespace etch::detail::host::winograd {

/// Whether it is possible, and faster than the direct way.
bool suits(const Window& window);

double multiply_adds(const Window& window);

/// The elements that follow the packed weights. Few weights are transformed once and kept there.
/// Many would come from memory at four times the size, so those are transformed as they are needed.
/// The size of each filter comes last.
Index transformed_size(const Window& window);
void transform_weights(const Window& window, const Panels<float>& packed, int threads);

Index scratch_bytes(const Window& window);
void convolve(const Window& window, const float* input, const Panels<float>& packed, float* output,
              const Workspace& workspace, const Epilogue& epilogue);

/// One thread's share of a weight gradient.
class GradientSums {
 public:
  GradientSums(Scratch& scratch, const Window& window);

  /// Adds one of `parts` of the positions, for `filters` of them, to [channel, tap, `stride`].
  /// Also adds to each filter's error scale, by which `gradient_is_accurate` judges the result.
  void add(const float* input, const float* output_gradient, Index filters, Index part, Index parts,
           float* sums, Index stride, float* error_scales);

 private:
  const Window& window_;
  float* zeros_;
  float* inputs_;
  float* outputs_;
  float* products_;
  float* squares_;
  Index* tables_;
};

}  // namespace etch::detail::host::winograd
