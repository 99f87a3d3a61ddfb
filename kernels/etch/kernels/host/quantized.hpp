#pragma once

#include <etch/kernels/host/epilogue.hpp>
#include <etch/kernels/quantized.hpp>

namespace etch::detail::host {

/// Writes the rows that `indices` names, or without them all rows, as floats.
void dequantize(const QuantizedUse& use, const void* matrix, const Index* indices, float* output,
                int threads);

/// Rounds the input's rows to 8 bits, and multiplies them by the matrix's transpose. It takes
/// `use.input_bytes()` of scratch.
void quantized_linear(const QuantizedUse& use, const float* input, const void* matrix,
                      float* output, const Workspace& workspace, const Epilogue& epilogue);

}  // namespace etch::detail::host
