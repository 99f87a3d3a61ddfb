// The device's products and attention beside their plain versions, on seeded random geometries.
#include <etch/kernels/attention_rows.hpp>
#include <etch/kernels/cuda/attention.hpp>
#include <etch/kernels/cuda/few_rows.hpp>
#include <etch/kernels/cuda/quantized.hpp>
#include <etch/kernels/host/reference.hpp>

#include "device_arrays.hpp"
#include "kernels/attention_case.hpp"

using namespace test;
using etch::bfloat16;
using etch::float16;

namespace {

/// Eighths, whose products and short sums are exact.
template <class T>
Shared<T> eighths(Dice& dice, Index count) {
  Shared<T> values(count);
  for (T& value : values) value = static_cast<float>(dice.between(-8, 8)) / 8;
  return values;
}

/// [samples, heads, rows, columns], with the heads apart or side by side, or transposed, or shared.
MatmulShape::Operand random_strides(Dice& dice, Index heads, Index rows, Index columns) {
  const Index size = rows * columns;
  return dice.pick<MatmulShape::Operand>({{columns, 1, {heads * size, size}},
                                          {heads * columns, 1, {heads * size, columns}},
                                          {1, rows, {heads * size, size}},
                                          {1, heads * rows, {heads * size, rows}},
                                          {columns, 1, {size, 0}}});
}

template <class T, class Result>
void check_matmul(Dice& dice) {
  const auto side = [&] { return dice.pick<Index>({0, 1, 3, 8, 8, 16, 21}); };
  MatmulShape s{side(), side(), side(), 2, {dice.between(1, 3), dice.between(1, 3)}, {}, {}};
  s.a = random_strides(dice, s.batch[1], s.rows, s.depth);
  s.b = random_strides(dice, s.batch[1], s.depth, s.columns);
  if (s.rows * s.depth * s.columns > 0) {
    REQUIRE(cuda::is_readable(s, s.a, s.rows, s.depth));
    REQUIRE(cuda::is_readable(s, s.b, s.depth, s.columns));
  }
  const Index offset = dice.between(0, 1);
  const auto a = eighths<T>(dice, s.matrices() * s.rows * s.depth + offset);
  const auto b = eighths<T>(dice, s.matrices() * s.depth * s.columns);
  const auto bias = eighths<Result>(dice, s.columns);
  const bool has_bias = dice.one_in(2);
  std::vector<double> exact(s.matrices() * s.rows * s.columns);
  reference::matmul(s, shared<double>(a).data() + offset, shared<double>(b).data(), exact.data());
  for (Index i = 0; has_bias && i < std::ssize(exact); ++i) exact[i] += bias[i % s.columns];
  const cuda::Matmul product(
      context(),
      {.shape = s, .operands = dtype_of<T>, .result = dtype_of<Result>, .has_bias = has_bias});
  Shared<Result> c(exact.size(), Result{99});
  auto scratch = room(product.scratch_bytes());
  product.run(context(), {a.data() + offset, b.data(), c.data(), bias.data()}, scratch.data());
  wait();
  CHECK(largest_error(c, shared<Result>(exact)) == 0);
}

struct Ways {
  int decoding = 0;
  int tensor_cores = 0;
};

template <class T, class Stored, class Query = T>
void check_attention(Dice& dice, Ways& ways) {
  AttentionCase<T, Stored, Query, Shared<std::byte>> call(dice, {3, 8, 8, 40, 72},
                                                          {5, 8, 8, 32, 104, 132});
  CAPTURE(call.fast.queries, call.fast.keys, call.fast.depth, call.fast.width);
  auto scratch = room(std::max(cuda::attention_scratch_bytes(call.fast),
                               cuda::attention_gradient_scratch_bytes(call.fast)));
  Shared<unsigned> arrivals(cuda::attention_arrivals);
  const cuda::AttentionRun run{call.fast, true, nullptr, scratch.data(), arrivals.data()};
  const bool decodes = cuda::suits_decoding(call.fast);
  const bool rounds = cuda::suits_tensor_cores(run, false);
  ways.decoding += decodes ? 1 : 0;
  ways.tensor_cores += cuda::suits_tensor_cores(run, true) ? 1 : 0;
  const double epsilon = std::numeric_limits<T>::epsilon();
  const double rounding = rounds ? double{std::numeric_limits<Query>::epsilon()} : 0;
  cuda::attention(run);
  wait();
  attend_row_by_row<T>(call.plain);
  CHECK(call.error(0) <= 100 * epsilon + (decodes ? 0 : rounding));
  CHECK(call.error(1) <= 100 * epsilon);
  CHECK(std::ranges::count(arrivals, 0U) == cuda::attention_arrivals);
  call.add_gradients();
  cuda::attention_gradient(run);
  wait();
  attend_row_by_row<T>(call.plain);
  for (int result = 2; result < 5; ++result)
    CHECK(call.error(result) <= 3000 * epsilon + 16 * rounding);
}

}  // namespace

TEST_CASE("a product is right in any type, and reads heads where they lie") {
  for_seeds(50, [](Dice& dice) {
    check_matmul<float, float>(dice);
    check_matmul<double, double>(dice);
    check_matmul<bfloat16, float>(dice);
    check_matmul<float16, float16>(dice);
  });
}

TEST_CASE("a few rows of floats multiply 16-bit weights exactly", "[reduces]") {
  for_seeds(20, [](Dice& dice) {
    const auto depth = dice.pick<Index>({0, 4, 36, 1100});
    const auto gap = dice.pick<Index>({0, 0, 1});
    const MatmulShape s{dice.pick<Index>({1, 1, 2, 7}),
                        depth,
                        dice.between(1, 11),
                        0,
                        {},
                        {depth + gap, 1},
                        {1, depth}};
    REQUIRE(cuda::has_few_rows(s));
    const auto a = eighths<float>(dice, s.rows * s.a.row);
    const auto b = eighths<bfloat16>(dice, s.columns * depth);
    const auto bias = eighths<float>(dice, dice.one_in(2) ? s.columns : 0);
    std::vector<float> want(s.rows * s.columns);
    reference::matmul(s, a.data(), shared<float>(b).data(), want.data());
    for (std::size_t i = 0; !bias.empty() && i < want.size(); ++i) want[i] += bias[i % bias.size()];
    Shared<float> c(want.size(), 99);
    cuda::multiply_few_rows(context(), s, a.data(), DType::bf16, b.data(), bias.data(), c.data());
    wait();
    CHECK(largest_error(c, want) == 0);
  });
}

TEST_CASE("quantised weights are read and multiplied as their definition says", "[reduces]") {
  for_seeds(24, [](Dice& dice) {
    const QuantizedUse use{{dice.pick({DType::q8, DType::q4}), dice.between(1, 40),
                            dice.pick<Index>({1, 31, 64, 1100})},
                           dice.pick<Index>({1, 1, 3, 11})};
    const auto& [bits, rows, columns] = use.matrix;
    Shared<std::byte> packed(use.matrix.bytes());
    for (Index row = 0; row < rows; ++row)
      quantize_row(use.matrix, packed.data(), row, dice.reals<float>(columns).data());
    const QuantizedMatrix matrix{use.matrix, packed.data()};
    const auto x = shared<float>(dice.reals<float>(use.rows * columns));
    Shared<Index> picks(use.rows);
    std::vector<float> products;
    std::vector<float> picked;
    for (Index r = 0; r < use.rows; ++r) {
      std::vector<InputGroup> groups;
      for (Index first = 0; first < columns; first += group_size)
        groups.push_back(
            rounded_group(&x[r * columns + first], std::min(group_size, columns - first), matrix));
      for (Index row = 0; row < rows; ++row)
        products.push_back(row_product(groups.data(), matrix, row));
      picks[r] = dice.between(0, rows - 1);
      for (Index column = 0; column < columns; ++column)
        picked.push_back(matrix.element(picks[r], column));
    }
    Shared<float> got[] = {Shared<float>(products.size(), 99), Shared<float>(picked.size(), 99)};
    auto scratch = room(use.input_bytes());
    cuda::quantized_linear(context(), use, x.data(), packed.data(), got[0].data(), scratch.data());
    cuda::dequantize(context(), use, packed.data(), picks.data(), got[1].data());
    wait();
    CHECK(largest_error(got[0], products) <= sum_tolerance<float>(columns));
    CHECK(largest_error(got[1], picked) == 0);
  });
}

TEST_CASE("attention and its gradient match their plain versions, in each kernel", "[attends]") {
  Ways ways;
  for_seeds(24, [&](Dice& dice) {
    check_attention<float, float>(dice, ways);
    check_attention<float, bfloat16, bfloat16>(dice, ways);
    if (dice.one_in(2)) check_attention<float, float16, float16>(dice, ways);
    if (dice.one_in(2)) check_attention<float, float16>(dice, ways);
    if (dice.one_in(4)) check_attention<double, double>(dice, ways);
  });
  CHECK(ways.decoding >= 5);
  CHECK(ways.tensor_cores >= 5);
}
