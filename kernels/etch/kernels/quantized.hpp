// How a quantised matrix lies in memory, and its arithmetic one element at a time.
//
// Each row is cut into groups of 32 weights, which share a scale. A weight is that scale times an
// integer of 8 or 4 bits, which is stored with an offset so that it is never negative. The scale is
// a bfloat16, and so has the range of the weights. All zero, the bytes are a matrix of zeros.
//
// The matrix is always packed as the products read it, so no frozen function needs a second copy. A
// panel has 16 rows: first their scales, group by group, and then their integers. Those come in
// lines of 64 bytes, four neighbours from each row, which is what one integer dot product takes.
// With 4 bits, the upper half of each byte holds the weight that comes 16 later.
#pragma once

#include <cstddef>
#include <etch/kernels/config.hpp>
#include <etch/kernels/dtype.hpp>
#include <etch/kernels/pack.hpp>
#include <span>

namespace etch::detail {

inline constexpr Index group_size = 32;
inline constexpr Index panel_rows = 16;

struct QuantizedShape {
  int bits;
  Index rows;
  Index columns;

  constexpr QuantizedShape(DType type = DType::q8, Index row_count = 0, Index column_count = 0)
      : bits(type == DType::q8 ? 8 : 4), rows(row_count), columns(column_count) {}

  /// What is added to each integer.
  [[nodiscard]] constexpr int offset() const { return 1 << (bits - 1); }
  [[nodiscard]] constexpr Index groups() const { return ceil_div(columns, group_size); }
  [[nodiscard]] constexpr Index panels() const { return ceil_div(rows, panel_rows); }
  [[nodiscard]] constexpr Index group_bytes() const { return panel_rows * group_size * bits / 8; }
  [[nodiscard]] constexpr Index scale_bytes() const {
    return round_up(groups() * panel_rows * 2, 64);
  }
  [[nodiscard]] constexpr Index panel_bytes() const {
    return scale_bytes() + groups() * group_bytes();
  }
  [[nodiscard]] constexpr Index bytes() const { return panels() * panel_bytes(); }

  /// Where the scale of a group is, counted in bfloat16s.
  [[nodiscard]] constexpr Index scale_at(Index row, Index group) const {
    return row / panel_rows * panel_bytes() / 2 + group * panel_rows + row % panel_rows;
  }

  /// The byte that holds a weight, and how far up in it that is.
  [[nodiscard]] constexpr Index byte_at(Index row, Index column) const {
    const Index line = column % (group_size * bits / 8) / 4;
    return row / panel_rows * panel_bytes() + scale_bytes() + column / group_size * group_bytes() +
           line * 64 + row % panel_rows * 4 + column % 4;
  }
  [[nodiscard]] constexpr int shift_of(Index column) const {
    return bits == 4 && column % group_size >= 16 ? 4 : 0;
  }
};

/// A quantised matrix for reading.
struct QuantizedMatrix : QuantizedShape {
  const void* data;

  [[nodiscard]] constexpr bfloat16 scale(Index row, Index group) const {
    return static_cast<const bfloat16*>(data)[scale_at(row, group)];
  }
  [[nodiscard]] constexpr int integer(Index row, Index column) const {
    const int byte = static_cast<const std::uint8_t*>(data)[byte_at(row, column)];
    return (byte >> shift_of(column) & (2 * offset() - 1)) - offset();
  }
  [[nodiscard]] constexpr float element(Index row, Index column) const {
    return scale(row, column / group_size) * static_cast<float>(integer(row, column));
  }
};

/// The bytes of an array of any element type.
Index array_bytes(DType type, std::span<const Index> extents);

/// Writes one group of a matrix whose bytes began as zeros. Its integers are without the offset.
void store_group(const QuantizedShape& shape, void* matrix, Index row, Index group, bfloat16 scale,
                 const std::int8_t* integers);

/// Rounds a row of floats into such a matrix. A group with a NaN or an infinity becomes NaN.
void quantize_row(const QuantizedShape& shape, void* matrix, Index row, const float* elements);

/// 32 elements of a product's input, rounded to 8 bits. For weights of 8 bits, each pair of
/// neighbours also adds up to at most 128. Two products then fit in 16 bits, as AVX2 needs.
struct InputGroup {
  std::int8_t integers[group_size];
  float scale;
  std::int32_t correction;  // what takes the weights' offset out of a dot product again
};

/// Adding this to a small float rounds it to a whole number, which its low bits then hold.
inline constexpr float rounding_shift = 0x1.8p23F;

/// `largest` is the bits of the greatest magnitude in a group, so that a NaN counts as that. Sets
/// the scale, and gives what the elements are multiplied by.
constexpr float set_scale(InputGroup& group, std::int32_t largest) {
  group.scale = __builtin_bit_cast(float, largest) / 127;
  return group.scale >= std::numeric_limits<float>::min() ? 1 / group.scale : 0;
}

/// The first `count` elements are given, and the rest are zeros.
inline InputGroup rounded_group(const float* elements, Index count, const QuantizedShape& matrix) {
  InputGroup group{};
  std::int32_t largest = 0;
  const auto note = [&](float x) {
    const std::int32_t size = __builtin_bit_cast(std::int32_t, x) & INT32_MAX;
    largest = size > largest ? size : largest;
  };
  for (Index k = 0; k < count; ++k) {
    note(elements[k]);
    if (matrix.bits == 8 && k % 2 == 1) note(elements[k - 1] + elements[k]);
  }
  const float factor = set_scale(group, largest);
  for (Index k = 0; k < count; ++k) {
    float product = elements[k] * factor;
    ETCH_HIDE(product);  // contracted with the sum, it would round to another integer at a tie
    const float shifted = product + rounding_shift;
    group.integers[k] = static_cast<std::int8_t>(__builtin_bit_cast(std::int32_t, shifted));
    group.correction -= matrix.offset() * group.integers[k];
  }
  return group;
}

/// The product of a rounded row of the input and a row of the matrix.
constexpr float row_product(const InputGroup* input, const QuantizedMatrix& matrix, Index row) {
  float sum = 0;
  for (Index g = 0; g < matrix.groups(); ++g) {
    int dot = 0;
    for (Index k = 0; k < group_size; ++k)
      dot += input[g].integers[k] * matrix.integer(row, g * group_size + k);
    sum += static_cast<float>(dot) * (input[g].scale * matrix.scale(row, g));
  }
  return sum;
}

/// A product of `rows` rows of floats with the matrix's transpose, or a choice of as many rows.
struct QuantizedUse {
  QuantizedShape matrix;
  Index rows;

  [[nodiscard]] constexpr Index input_bytes() const {
    return round_up(rows * matrix.groups() * Index{sizeof(InputGroup)}, 64);
  }
};

}  // namespace etch::detail
