// Convolution by Winograd's transforms, for dense windows on floats: 3x3 and 5x5 ones of stride 1,
// and 3x3 and 4x4 ones of stride 2. It takes from a quarter to 9/16 of the multiplications. A
// dilated window is a plain one on each of several lattices. Where the transforms would be
// inaccurate (winograd_accuracy.hpp), plain sums take their place.
#pragma once

#include <etch/kernels/host/convolution.hpp>

namespace etch::detail::host::winograd {

/// Whether it is possible, and faster than the direct way.
bool suits(const Window& window);

double multiply_adds(const Window& window);

// These serve a convolution whose method is Winograd's.

/// The elements that follow the weights as they are packed for plain sums.
Index transformed_size(const Convolution<float>& convolution);
void transform_weights(const Convolution<float>& convolution, float* packed, int threads);

/// For each thread.
Index scratch_bytes(const Convolution<float>& convolution);
void convolve(const Convolution<float>& convolution, const float* input, const float* packed,
              float* output, const Workspace& workspace, const Epilogue& epilogue);

}  // namespace etch::detail::host::winograd
