#include <etch/kernels/cuda/for_each.cuh>
#include <etch/kernels/cuda/quantized.hpp>

namespace etch::detail::cuda {

void dequantize(const Context& context, const QuantizedUse& use, const void* matrix,
                const Index* indices, float* output) {
  const QuantizedMatrix table{use.matrix, matrix};
  for_each_index(context, use.rows * table.columns, [=] __device__(Index i) {
    const Index pick = i / table.columns;
    const Index row = indices != nullptr ? indices[pick] : pick;
    output[i] = row < table.rows ? table.element(row, i % table.columns) : 0;  // it may have none
  });
}

void quantized_linear(const Context& context, const QuantizedUse& use, const float* input,
                      const void* matrix, float* output, std::byte* scratch) {
  const QuantizedMatrix weights{use.matrix, matrix};
  const Index groups = weights.groups();
  auto* rounded = reinterpret_cast<InputGroup*>(scratch);
  for_each_index(context, use.rows * groups, [=] __device__(Index i) {
    const Index first = i % groups * group_size;
    const Index left = weights.columns - first;
    rounded[i] = rounded_group(input + i / groups * weights.columns + first,
                               left < group_size ? left : Index{group_size}, weights);
  });
  for_each_index(context, use.rows * weights.rows, [=] __device__(Index i) {
    output[i] = row_product(rounded + i / weights.rows * groups, weights, i % weights.rows);
  });
}

}  // namespace etch::detail::cuda
