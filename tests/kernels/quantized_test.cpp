#include <etch/kernels/host/quantized.hpp>

#include "support/dice.hpp"

using namespace etch::detail;
using namespace test;

namespace {

struct Matrix {
  QuantizedShape shape;
  std::vector<float> elements;
  std::vector<std::byte> bytes;

  Matrix(const QuantizedShape& given, std::vector<float> reals)
      : shape(given), elements(std::move(reals)), bytes(shape.bytes()) {
    for (Index row = 0; row < shape.rows; ++row)
      quantize_row(shape, bytes.data(), row, elements.data() + row * shape.columns);
  }

  [[nodiscard]] std::vector<float> times(const std::vector<float>& input, Index rows,
                                         int threads) const {
    const QuantizedUse use{shape, rows};
    std::vector<float> output(rows * shape.rows, NAN);
    Scratch scratch(use.input_bytes(), threads);
    host::quantized_linear(use, input.data(), bytes.data(), output.data(), scratch, {});
    return output;
  }
};

QuantizedShape random_shape(Dice& dice) {
  return {dice.pick({DType::q8, DType::q4}), dice.between(0, dice.pick({20, 300})),
          dice.between(0, dice.pick({40, 400}))};
}

}  // namespace

TEST_CASE("quantising moves a weight by at most a step, at any magnitude") {
  for_each_seed(40, [](Dice& dice) {
    const QuantizedShape shape = random_shape(dice);
    std::vector<float> reals = dice.reals<float>(shape.rows * shape.columns);
    const float size = dice.pick({1e-30F, 1e-7F, 1.0F, 1e30F});
    for (float& x : reals) x *= size;
    const Matrix matrix(shape, reals);
    std::vector<float> back(reals.size(), NAN);
    host::dequantize({shape, shape.rows}, matrix.bytes.data(), nullptr, back.data(), 2);
    // With 4 bits, the end that lacks a step of its own is cut off. A scale has 8 digits.
    CHECK(largest_error(back, reals) <=
          size * (shape.bits == 8 ? (1 + 0x1p-7) / 254 : 0.125 + 0x1p-8));
    const QuantizedMatrix stored{shape, matrix.bytes.data()};
    for (Index k = 0; k < std::ssize(back); k += 7)
      REQUIRE(back[k] == stored.element(k / shape.columns, k % shape.columns));
  });
}

TEST_CASE("a quantised product matches its reference") {
  for_each_seed(80, [](Dice& dice) {
    const QuantizedShape shape = random_shape(dice);
    const Index rows = dice.between(0, dice.pick({3, 14, 250}));
    // Equal signs and magnitudes are what would overflow a sum in 16 bits.
    const bool extreme = dice.one_in(3);
    const auto draw = [&](Index count) {
      return extreme ? std::vector<float>(count, dice.pick({-1.0F, 1.0F}))
                     : dice.reals<float>(count);
    };
    const Matrix matrix(shape, draw(shape.rows * shape.columns));
    const std::vector<float> input = draw(rows * shape.columns);
    std::vector<float> want;
    for (Index row = 0; row < rows; ++row) {
      std::vector<InputGroup> groups;
      for (Index first = 0; first < shape.columns; first += group_size)
        groups.push_back(rounded_group(&input[row * shape.columns + first],
                                       std::min(group_size, shape.columns - first), shape));
      for (Index column = 0; column < shape.rows; ++column)
        want.push_back(row_product(groups.data(), {shape, matrix.bytes.data()}, column));
    }
    CHECK(largest_error(matrix.times(input, rows, static_cast<int>(dice.between(1, 3))), want) <=
          2 * sum_tolerance<float>(shape.columns));
  });
}

TEST_CASE(
    "what is not finite reaches a quantised product's result, and only its own row or column") {
  for_each_seed(20, [](Dice& dice) {
    const QuantizedShape shape{dice.pick({DType::q8, DType::q4}), 3, 70};
    std::vector<float> weights = dice.reals<float>(210);
    std::vector<float> input = dice.reals<float>(140);
    weights[dice.between(140, 209)] = dice.pick<float>({NAN, INFINITY});
    input[dice.between(0, 69)] = dice.pick<float>({NAN, -INFINITY});
    std::vector<bool> finite;
    for (const float x : Matrix(shape, weights).times(input, 2, 1))
      finite.push_back(std::isfinite(x));
    CHECK(finite == std::vector{false, false, false, true, true, false});
  });
}

TEST_CASE("an input's product with its factor is rounded before it becomes an integer") {
  // A fused multiply-add would settle these ties by the digits that the product's rounding drops.
  constexpr Index size = 2 * group_size - 1;  // a whole group and a ragged one
  std::vector<float> identity(size * size);
  for (Index k = 0; k < size; ++k) identity[k * size + k] = 1;
  const Matrix matrix({DType::q4, size, size}, identity);
  for_each_seed(10, [&](Dice& dice) {
    const auto largest = static_cast<float>(dice.real(1, 2));
    const float scale = largest / 127;
    std::vector<float> input(size, largest);
    for (Index k = 0; k < size; ++k) {
      if (k % group_size != 0)
        input[k] = (static_cast<float>(dice.between(-127, 126)) + 0.5F) * scale;
    }
    std::vector<float> want = input;
    for (float& x : want) x = std::rint(x * (1 / scale)) * scale;
    CHECK(matrix.times(input, 1, 1) == want);
  });
}
