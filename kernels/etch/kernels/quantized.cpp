#include <algorithm>
#include <cmath>
#include <etch/kernels/quantized.hpp>

namespace etch::detail {
namespace {

/// With 8 bits the integers go from -127 to 127, and the scale is rounded up so that they suffice.
/// With 4 they go from -8 to 7, and the element of greatest magnitude becomes -8.
bfloat16 scale_for(int bits, float greatest) {
  if (bits == 4) return greatest / -8;
  const float wanted = std::abs(greatest) / 127;
  const bfloat16 nearest = wanted;
  return nearest >= wanted ? nearest : from_bits<bfloat16>(nearest.bits + 1U);
}

}  // namespace

Index array_bytes(DType type, std::span<const Index> extents) {
  if (is_quantized(type) && extents.size() == 2)
    return QuantizedShape(type, extents[0], extents[1]).bytes();
  Index bytes = size_of(type);
  for (const Index extent : extents) bytes *= extent;
  return bytes;
}

void store_group(const QuantizedShape& shape, void* matrix, Index row, Index group, bfloat16 scale,
                 const std::int8_t* integers) {
  static_cast<bfloat16*>(matrix)[shape.scale_at(row, group)] = scale;
  std::uint8_t* line = static_cast<std::uint8_t*>(matrix) + shape.byte_at(row, group * group_size);
  for (Index first = 0; first < group_size * shape.bits / 8; first += 4, line += 64) {
    for (Index k = 0; k < 4; ++k) {
      const int upper = shape.bits == 4 ? integers[first + k + 16] + shape.offset() : 0;
      line[k] = static_cast<std::uint8_t>(integers[first + k] + shape.offset() + 16 * upper);
    }
  }
}

void quantize_row(const QuantizedShape& shape, void* matrix, Index row, const float* elements) {
  const auto highest = static_cast<float>(2 * shape.offset() - 1);
  for (Index group = 0; group < shape.groups(); ++group) {
    float own[group_size] = {};
    const Index first = group * group_size;
    std::copy_n(elements + first, std::min(group_size, shape.columns - first), own);
    std::int8_t integers[group_size] = {};
    if (!std::ranges::all_of(own, [](float x) { return std::isfinite(x); })) {
      store_group(shape, matrix, row, group, std::numeric_limits<bfloat16>::quiet_NaN(), integers);
      continue;
    }
    const bfloat16 scale =
        scale_for(shape.bits, std::ranges::max(own, {}, [](float x) { return std::abs(x); }));
    const float divisor = scale == 0 ? 1 : static_cast<float>(scale);
    const float lowest = shape.bits == 8 ? 1 : 0;
#pragma omp simd
    for (Index k = 0; k < group_size; ++k) {
      const float raised = own[k] / divisor + (static_cast<float>(shape.offset()) + 0.5F);
      const auto whole = static_cast<int>(raised < lowest    ? lowest
                                          : raised > highest ? highest
                                                             : raised);
      integers[k] = static_cast<std::int8_t>(whole - shape.offset());
    }
    store_group(shape, matrix, row, group, scale, integers);
  }
}

}  // namespace etch::detail
