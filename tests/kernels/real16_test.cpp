#include <bit>
#include <etch/kernels/host/vectors.hpp>
#include <etch/kernels/host/widen.hpp>
#include <etch/kernels/pack_real16.hpp>
#include <span>

#include "support/dice.hpp"

using namespace etch;
using namespace etch::detail;
using namespace test;

namespace {

/// The number that some bits stand for, by the definition.
template <class T>
double value_of(unsigned bits) {
  constexpr int fraction_bits = T::digits - 1;
  constexpr int top = (1 << (15 - fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits & 0x7fff) >> fraction_bits;
  const int fraction = static_cast<int>(bits) & ((1 << fraction_bits) - 1);
  const double size = exponent == top
                          ? (fraction == 0 ? INFINITY : NAN)
                          : std::ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                                       std::max(exponent, 1) - top / 2 - fraction_bits);
  return bits >= 0x8000 ? -size : size;
}

/// Rounds whole packs, of full or of half registers.
template <class T, int Widest>
struct Rounding {
  std::span<const float> from;
  T* to;
  float* back;

  template <int Bytes>
  ETCH_INLINE static void run(const Rounding& r) {
    using L = math::Lanes<Bytes / Widest, Bytes>;
    for (std::size_t k = 0; k < r.from.size(); k += L::count) {
      math::store(r.to + k, math::convert<T>(math::load<L>(&r.from[k])));
      math::store(r.back + k, math::load_as<float, L>(r.to + k));
    }
  }
};

bool same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace

TEMPLATE_TEST_CASE("every 16-bit real widens exactly, and floats round to the nearest or the even",
                   "", bfloat16, float16) {
  using T = TestType;
  std::vector<float> inputs;
  std::vector<double> wanted;
  int wrong = 0;
  for (unsigned bits = 0; bits < 0x10000; ++bits) {
    const double own = value_of<T>(bits);
    wrong += same(from_bits<T>(bits), own) ? 0 : 1;
    const double next = std::isfinite(own) ? value_of<T>(bits + 1) : own;
    const double gap = std::isinf(next) ? own - value_of<T>(bits - 1) : next - own;
    const auto tie = static_cast<float>(std::isfinite(own) ? own + gap / 2 : own);
    const float below = std::isfinite(own) ? std::nextafter(tie, static_cast<float>(own)) : tie;
    inputs.insert(inputs.end(), {static_cast<float>(own), below, tie,
                                 std::nextafter(tie, static_cast<float>(next))});
    wanted.insert(wanted.end(), {own, own, bits % 2 == 0 ? own : next, next});
  }
  inputs.insert(inputs.end(), 16, std::bit_cast<float>(0x7f800001));  // a NaN only by its last bit
  wanted.insert(wanted.end(), 16, NAN);
  for (std::size_t k = 0; k < inputs.size(); ++k) wrong += same(T(inputs[k]), wanted[k]) ? 0 : 1;
  CHECK(wrong == 0);

  for_each_isa([&] {
    std::vector<T> rounded(inputs.size());
    std::vector<float> back(inputs.size());
    host::clones<Rounding<T, 4>, Rounding<T, 4>>.active()({inputs, rounded.data(), back.data()});
    CHECK(std::ranges::equal(back, wanted, same));
    host::clones<Rounding<T, 8>, Rounding<T, 8>>.active()({inputs, rounded.data(), back.data()});
    CHECK(std::ranges::equal(back, wanted, same));
  });
}

TEST_CASE("the limits of the 16-bit reals") {
  using Half = std::numeric_limits<float16>;
  using Brain = std::numeric_limits<bfloat16>;
  CHECK(std::vector<float>{Half::max(), Half::lowest(), Half::min(), Half::denorm_min(),
                           Half::epsilon()} ==
        std::vector<float>{65504, -65504, 0x1p-14F, 0x1p-24F, 0x1p-10F});
  CHECK(std::vector<float>{Brain::max(), Brain::min(), Brain::epsilon(), Brain::infinity()} ==
        std::vector<float>{0x1.fep127F, 0x1p-126F, 0x1p-7F, INFINITY});
}

TEMPLATE_TEST_CASE("a matrix is widened in any layout", "", bfloat16, float16) {
  for_each_seed(40, [](Dice& dice) {
    const Index rows = dice.between(0, 50);
    const Index columns = dice.between(0, 50);
    const auto in =
        dice.pick<host::Strides>({{columns + 3, 1}, {1, rows + 1}, {2 * columns, 2}, {0, 1}});
    const auto from = dice.reals<TestType>(rows * in.row + columns * in.column + 1);
    std::vector<float> got(rows * columns, NAN);
    std::vector<float> want(got.size());
    host::widen_matrix(got.data(), {columns, 1}, from.data(), dtype_of<TestType>, in, rows,
                       columns);
    for (Index k = 0; k < rows * columns; ++k)
      want[k] = from[k / columns * in.row + k % columns * in.column];
    CHECK(got == want);
  });
}
