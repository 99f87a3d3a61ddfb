#include <etch/kernels/host/matmul.hpp>
#include <etch/kernels/host/packed_matmul.hpp>
#include <etch/kernels/host/reference.hpp>

#include "support/dice.hpp"

using namespace etch::detail;
using namespace test;

namespace {

/// Chooses strides, transposed or with gaps, and gives the number of elements under them.
Index lay_out(MatmulShape::Operand& operand, const MatmulShape& shape, Index rows, Index columns,
              Dice& dice) {
  const auto step = dice.pick<Index>({1, 1, 1, 2});
  const bool transposed = dice.one_in(2);
  // The last gap makes a stride that the kernel copies.
  const auto gap =
      dice.pick<Index>({0, 0, 3, 1023 - (step * (transposed ? rows : columns) + 1023) % 1024});
  operand.row = transposed ? step : step * columns + gap;
  operand.column = transposed ? step * rows + gap : step;
  Index size = transposed ? columns * operand.column : rows * operand.row;
  for (int axis = shape.batch_rank - 1; axis >= 0; --axis) {
    if (dice.one_in(3)) continue;
    operand.batch[axis] = size;
    size *= shape.batch[axis];
  }
  return size + 1;
}

}  // namespace

TEMPLATE_TEST_CASE("matmul matches its reference", "", float, double) {
  using T = TestType;
  for_each_seed(200, [](Dice& dice) {
    MatmulShape shape;
    Index* const sides[] = {&shape.rows, &shape.depth, &shape.columns};
    for (Index* side : sides) *side = dice.one_in(4) ? dice.between(0, 3) : dice.between(4, 70);
    if (dice.one_in(2)) *sides[dice.below(3)] = dice.between(250, 1700);
    if (dice.one_in(8)) shape.depth = std::max(shape.rows, shape.columns) > 70 ? shape.depth : 2500;
    shape.batch_rank = dice.below(3);
    for (int axis = 0; axis < shape.batch_rank; ++axis) shape.batch[axis] = dice.between(1, 3);
    const auto a = dice.reals<T>(lay_out(shape.a, shape, shape.rows, shape.depth, dice));
    const auto b = dice.reals<T>(lay_out(shape.b, shape, shape.depth, shape.columns, dice));

    const auto threads = dice.pick({1, 2, 2, 3, 16});
    std::vector<T> got(shape.matrices() * shape.rows * shape.columns, NAN);
    std::vector<T> want(got.size());
    Scratch scratch(host::Matmul<T>::scratch_bytes(threads), threads);
    host::Matmul<T>::run(shape, a.data(), b.data(), got.data(), scratch);
    reference::matmul(shape, a.data(), b.data(), want.data());
    CHECK(largest_error(got, want) <= sum_tolerance<T>(shape.depth));
  });
}

TEMPLATE_TEST_CASE("a product with a packed matrix matches the reference", "", float, double) {
  using T = TestType;
  for_each_seed(60, [](Dice& dice) {
    host::PackedMatmul<T> kernel;
    MatmulShape& shape = kernel.shape;
    shape.rows = dice.one_in(2) ? dice.between(0, 2) : dice.between(3, 220);
    for (Index* side : {&shape.depth, &shape.columns})
      *side = dice.one_in(4) ? dice.between(0, 3) : dice.between(4, 450);
    const auto a = dice.reals<T>(lay_out(shape.a, shape, shape.rows, shape.depth, dice));
    const auto b = dice.reals<T>(lay_out(shape.b, shape, shape.depth, shape.columns, dice));

    const auto threads = static_cast<int>(dice.between(1, 3));
    std::vector<T> packed(kernel.packed_size(), NAN);
    std::vector<T> got(shape.rows * shape.columns, NAN);
    std::vector<T> want(got.size());
    Scratch scratch(kernel.scratch_bytes(threads), threads);
    kernel.pack(b.data(), packed.data(), threads);
    kernel.run(a.data(), packed.data(), got.data(), scratch, {});
    reference::matmul(shape, a.data(), b.data(), want.data());
    CHECK(largest_error(got, want) <= sum_tolerance<T>(shape.depth));
  });
}

TEST_CASE("an infinity on either side of a thin product stays one") {
  for_each_seed(40, [](Dice& dice) {
    MatmulShape shape;
    shape.rows = dice.between(9, 40);
    shape.depth = dice.between(32, 200);
    shape.columns = dice.between(2, 5);
    shape.a = {.row = shape.depth, .column = 1};
    shape.b = {.row = shape.columns, .column = 1};
    std::vector<float> a(shape.rows * shape.depth, 1);
    std::vector<float> b(shape.depth * shape.columns, 1);
    const Index step = shape.depth - dice.between(1, 16);
    a[step] = b[step * shape.columns] = INFINITY;
    std::vector<float> got(shape.rows * shape.columns);
    std::vector<float> want(got.size());
    Scratch scratch(host::Matmul<float>::scratch_bytes(1), 1);
    host::Matmul<float>::run(shape, a.data(), b.data(), got.data(), scratch);
    reference::matmul(shape, a.data(), b.data(), want.data());
    CHECK(got == want);
  });
}
