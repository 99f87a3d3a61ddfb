#include <etch/kernels/host/linear.hpp>
#include <etch/kernels/host/linear_tiles.hpp>
#include <etch/kernels/host/reference.hpp>

#include "support/dice.hpp"

using namespace etch;
using namespace etch::detail;
using namespace test;

namespace {

template <class Input, class Weight>
void check_linear(Dice& dice, const host::PairKernel& pairs) {
  MatmulShape shape;
  Index* const sides[] = {&shape.rows, &shape.depth, &shape.columns};
  for (Index* side : sides) *side = dice.one_in(5) ? dice.between(0, 3) : dice.between(4, 70);
  if (dice.one_in(2)) *sides[dice.below(3)] = dice.between(150, 900);
  if (dice.one_in(3)) shape.rows = dice.between(1, 20);
  const Index gap = dice.between(0, 3);
  shape.a = dice.one_in(4) ? MatmulShape::Operand{1, shape.rows + gap}
                           : MatmulShape::Operand{shape.depth + gap, 1};
  shape.b = dice.one_in(4) ? MatmulShape::Operand{shape.columns + gap, 1}
                           : MatmulShape::Operand{1, shape.depth + gap};
  if (dice.one_in(10)) shape.b = {2, 2 * shape.depth};
  // Each array ends with its last element, so that a sanitizer sees any read beyond it.
  const auto count = [](const MatmulShape::Operand& x, Index rows, Index columns) {
    return rows * columns == 0 ? std::max<Index>(rows * x.row + columns * x.column, 1)
                               : (rows - 1) * x.row + (columns - 1) * x.column + 1;
  };
  const auto a = dice.reals<Input>(count(shape.a, shape.rows, shape.depth));
  const auto b = dice.reals<Weight>(count(shape.b, shape.depth, shape.columns));
  const auto threads = static_cast<int>(dice.between(1, 3));
  std::vector<float> got(shape.rows * shape.columns, NAN);
  std::vector<float> want(got.size());
  Scratch scratch(host::linear_scratch_bytes(threads), threads);
  host::linear(shape, {a.data(), dtype_of<Input>}, {b.data(), dtype_of<Weight>}, got.data(),
               scratch, {}, pairs);
  reference::matmul(shape, std::vector<float>(a.begin(), a.end()).data(),
                    std::vector<float>(b.begin(), b.end()).data(), want.data());
  CHECK(largest_error(got, want) <= sum_tolerance<float>(shape.depth));
}

/// What the processors' instruction for pairs of bfloat16 does.
struct PlainPairs {
  template <class V>
  static void add(V& sums, const V& a, const V& b) {
    using Bits = host::Vector<std::uint32_t, sizeof(V) / 4>;
    const auto x = reinterpret_cast<Bits>(a);
    const auto y = reinterpret_cast<Bits>(b);
    sums += reinterpret_cast<V>(x << 16) * reinterpret_cast<V>(y << 16) +
            reinterpret_cast<V>(x & 0xffff0000) * reinterpret_cast<V>(y & 0xffff0000);
  }
};

}  // namespace

TEMPLATE_TEST_CASE("linear matches its reference", "", float, bfloat16, float16) {
  for_each_seed(80, [](Dice& dice) {
    check_linear<float, TestType>(dice, host::pair_kernel());
    check_linear<bfloat16, TestType>(dice, host::pair_kernel());
  });
}

TEST_CASE("linear packs pairs of bfloat16 as their dot product takes them") {
  const host::PairKernel plain{[](const host::PanelTiles<float>& tiles) {
                                 host::PanelTiles<float>::run<16, PlainPairs>(tiles);
                               },
                               host::panel_columns(16)};
  for_each_seed(60, [&](Dice& dice) { check_linear<bfloat16, bfloat16>(dice, plain); });
}
