#include <algorithm>
#include <etch/kernels/host/loop.hpp>
#include <numeric>

#include "support/dice.hpp"

using namespace etch::detail;
using namespace test;
using Role = LoopOperand::Role;

namespace {

/// From a, b and a uniform c, stores a * b + c, and reduces it twice.
template <class T>
struct Function {
  static constexpr int operands = 6;
  static constexpr int widest = sizeof(T);
  static constexpr bool reduces = true;

  template <class Position>
  struct Registers {
    typename Position::template Value<T> c;
    typename Position::template Partials<T> sums;
    typename Position::template Partials<T> maxima;
  };

  ETCH_INLINE static void load_uniforms(const auto& at, auto& r) {
    r.c = at.template uniform<T>(2);
  }

  ETCH_INLINE static void look_ahead(const auto& at) { at.template prefetch<T, true>(0); }

  ETCH_INLINE static void begin_stretch(const auto& at, auto& r) {
    at.template begin_stretch<Reducer::sum, T>(r.sums);
    at.template begin_stretch<Reducer::max, T>(r.maxima);
  }

  ETCH_INLINE static void apply(const auto& at, auto& r) {
    const auto value = at.template load<T>(0) * at.template load<T>(1) + r.c;
    at.template store<T>(3, value);
    at.template reduce<Reducer::sum, T>(4, value, r.sums);
    at.template reduce<Reducer::max, T>(5, value, r.maxima);
  }

  ETCH_INLINE static void end_stretch(const auto& at, const auto& r) {
    at.template end_stretch<T>(4, r.sums);
    at.template end_stretch<T>(5, r.maxima);
  }
};

/// An array over a space, with its axes in any order, perhaps reversed or with gaps.
template <class T>
struct Array {
  LoopOperand operand;
  std::vector<T> memory;
  Index first = 0;

  Array(const LoopSpace& space, Role role, unsigned absent_axes, Dice& dice,
        Reducer reducer = Reducer::none)
      : operand{role, dtype_of<T>, reducer} {
    std::vector<int> order(space.rank);
    std::iota(order.rbegin(), order.rend(), 0);
    const bool plain = !dice.one_in(3);
    if (!plain) std::ranges::shuffle(order, dice.engine());
    Index size = plain ? 1 : dice.between(1, 2);
    for (const int axis : order) {
      if ((absent_axes >> axis & 1U) != 0) continue;
      const bool reversed = !plain && role == Role::input && dice.one_in(4);
      operand.strides[axis] = reversed ? -size : size;
      if (reversed) first += size * std::max<Index>(0, space.sizes[axis] - 1);
      size *= std::max<Index>(1, space.sizes[axis]);
    }
    memory.resize(size);
    for (T& value : memory) value = static_cast<T>(dice.between(-4, 4));  // so that sums are exact
  }

  std::byte* data() { return reinterpret_cast<std::byte*>(memory.data() + first); }
  T& at(const std::vector<Index>& position) {
    return memory[std::inner_product(position.begin(), position.end(), operand.strides, first)];
  }
};

template <class F>
void for_each_position(const LoopSpace& space, const F& f) {
  std::vector<Index> position(space.rank);
  const Index count =
      std::accumulate(space.sizes, space.sizes + space.rank, Index{1}, std::multiplies{});
  for (Index i = 0; i < count; ++i) {
    f(position);
    for (int a = space.rank - 1; a >= 0 && ++position[a] == space.sizes[a]; --a) position[a] = 0;
  }
}

LoopSpace random_space(Dice& dice) {
  LoopSpace space{dice.below(5)};
  Index room = 100'000;
  for (int a = space.rank - 1; a >= 0; --a) {
    const auto size = dice.pick<Index>({1, 2, 3, 7, 16, 33, 64, 128, 200, 1031, 9000});
    space.sizes[a] = size <= room ? size : dice.between(1, 2);
    room /= space.sizes[a];
  }
  std::shuffle(space.sizes, space.sizes + space.rank, dice.engine());
  space.reduced_axes = dice.below(1U << space.rank);
  return space;
}

template <class T>
void run_function(const LoopSpace& space, std::vector<Array<T>>& arrays, int threads) {
  std::vector<LoopOperand> operands;
  std::vector<std::byte*> data;
  for (Array<T>& array : arrays) {
    operands.push_back(array.operand);
    data.push_back(array.data());
  }
  host::Loop loop;
  loop.plan({host::clones<host::TileLoop<Function<T>>, host::Tile>.active()}, space, operands,
            threads);
  Scratch scratch(loop.scratch_bytes(), threads);
  loop.run(data.data(), scratch);
}

}  // namespace

TEMPLATE_TEST_CASE("a fused loop matches a plain one", "", float, double, std::int32_t) {
  using T = TestType;
  for_each_seed(250, [](Dice& dice) {
    const LoopSpace space = random_space(dice);
    std::vector<Array<T>> arrays = {
        {space, Role::input, 0, dice},
        {space, Role::input, static_cast<unsigned>(dice.below(16)), dice},
        {space, Role::uniform, ~0U, dice},
        {space, Role::output, 0, dice},
        {space, Role::output, space.reduced_axes, dice, Reducer::sum},
        {space, Role::output, space.reduced_axes, dice, Reducer::max}};
    auto want = arrays;
    for_each_position(space, [&](const auto& p) {
      want[4].at(p) = 0;
      want[5].at(p) = -1000;
    });
    for_each_position(space, [&](const auto& p) {
      const T value = want[3].at(p) = want[0].at(p) * want[1].at(p) + want[2].at(p);
      want[4].at(p) += value;
      want[5].at(p) = std::max(want[5].at(p), value);
    });

    run_function(space, arrays, static_cast<int>(dice.between(1, 3)));
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      CAPTURE(k);
      CHECK(largest_error(arrays[k].memory, want[k].memory) == 0);
    }
  });
}

TEST_CASE("a fused sum of equal floats stays accurate along a row of any length") {
  for_each_seed(40, [](Dice& dice) {
    LoopSpace space{2};
    space.sizes[0] = dice.between(1, 3);
    space.sizes[1] = dice.between(1, 20'000);
    space.reduced_axes = 2;
    std::vector<Array<float>> arrays = {{space, Role::input, 0, dice},
                                        {space, Role::input, 0, dice},
                                        {space, Role::uniform, ~0U, dice},
                                        {space, Role::output, 0, dice},
                                        {space, Role::output, 2, dice, Reducer::sum},
                                        {space, Role::output, 2, dice, Reducer::max}};
    std::ranges::fill(arrays[0].memory, 0.0F);
    arrays[2].memory[0] = 0.1F;
    run_function(space, arrays, 2);
    const double exact = double{0.1F} * static_cast<double>(space.sizes[1]);
    for (Index row = 0; row < space.sizes[0]; ++row)
      CHECK(std::abs(arrays[4].at({row, 0}) / exact - 1) <= 1e-6);
  });
}

TEMPLATE_TEST_CASE("a loop without a function copies or reduces", "", float, std::int64_t,
                   std::uint8_t) {
  using T = TestType;
  for_each_seed(150, [](Dice& dice) {
    LoopSpace space = random_space(dice);
    const bool reduces = dice.one_in(2);
    if (!reduces) space.reduced_axes = 0;
    Array<T> from(space, Role::input, dice.one_in(4) ? dice.below(16) : 0, dice);
    Array<T> to(space, Role::output, space.reduced_axes, dice,
                reduces ? Reducer::min : Reducer::none);
    Array<T> want = to;
    for_each_position(space, [&](const auto& p) { want.at(p) = from.at(p); });
    for_each_position(space, [&](const auto& p) { want.at(p) = std::min(want.at(p), from.at(p)); });

    const LoopOperand operands[] = {from.operand, to.operand};
    std::byte* const data[] = {from.data(), to.data()};
    host::Loop loop;
    loop.plan({}, space, operands, 2);
    Scratch scratch(loop.scratch_bytes(), 2);
    loop.run(data, scratch);
    CHECK(largest_error(to.memory, want.memory) == 0);
  });
}
