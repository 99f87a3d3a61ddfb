#pragma once

#include <etch/kernels/cuda/context.hpp>
#include <etch/kernels/quantized.hpp>

namespace etch::detail::cuda {

/// Writes the rows that `indices` names, or without them all rows, as floats.
void dequantize(const Context& context, const QuantizedUse& use, const void* matrix,
                const Index* indices, float* output);

/// It takes `use.input_bytes()` of scratch.
void quantized_linear(const Context& context, const QuantizedUse& use, const float* input,
                      const void* matrix, float* output, std::byte* scratch);

}  // namespace etch::detail::cuda
