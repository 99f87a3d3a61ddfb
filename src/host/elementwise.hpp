// Each pointwise primitive alone, as a loop over arrays.
#pragma once

#include <cstddef>
#include <etch/dsl/graph/opcodes.hpp>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/host/clones.hpp>

namespace etch::detail {

struct ElementwiseArrays {
  const std::byte* a;
  const std::byte* b;
  const std::byte* c;
  std::byte* result;
  Index count;  // a multiple of `host::column_multiple`
};

using ElementwiseKernel = host::Clones<ElementwiseArrays>;

/// `operands` is the type of the last operand. Throws if the primitive does not take these types.
const ElementwiseKernel& elementwise_kernel(dsl::Opcode op, DType operands, DType result);

}  // namespace etch::detail
