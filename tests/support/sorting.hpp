// Checks `sort` and `topk` on any back end against `std::stable_sort`.
#pragma once

#include <algorithm>
#include <numeric>

#include "dice.hpp"
#include "tensors.hpp"

namespace test {

template <class T>
using Lines = etch::Tensor<T, etch::batch, etch::length, 3>;

template <class T>
T awkward_number(Dice& dice) {
  using Limits = std::numeric_limits<T>;
  if (!dice.one_in(4)) return static_cast<T>(dice.between(std::is_signed_v<T> ? -9 : 0, 9));
  const T extreme =
      dice.pick<T>({Limits::lowest(), Limits::max(), Limits::min(), Limits::denorm_min(),
                    Limits::infinity(), Limits::quiet_NaN(), T{}});
  if constexpr (std::is_floating_point_v<T>) {
    if (dice.one_in(2)) return -extreme;
  }
  return extreme;
}

/// `got` is a pair of values and positions, for the first `kept` of each line along axis 1.
template <class T, class Pair>
void check_order(const Lines<T>& x, bool descending, Index kept, const Pair& got) {
  REQUIRE(got.first.extent(1) == kept);
  REQUIRE(got.second.extent(0) == x.extent(0));
  const auto below = [](T a, T b) { return a == a && (a < b || b != b); };
  Index wrong = 0;
  for (Index line = 0; line < 3 * x.extent(0); ++line) {
    const auto at = [&](const auto& tensor, Index k) { return tensor(line / 3, k, line % 3); };
    Integers want(x.extent(1));
    std::iota(want.begin(), want.end(), 0);
    std::ranges::stable_sort(want, [&](Index a, Index b) {
      return descending ? below(at(x, b), at(x, a)) : below(at(x, a), at(x, b));
    });
    for (Index k = 0; k < kept; ++k) {
      using Bits = std::array<std::byte, sizeof(T)>;
      const bool same =
          std::bit_cast<Bits>(at(got.first, k)) == std::bit_cast<Bits>(at(x, want[k]));
      if (!same || at(got.second, k) != want[k]) ++wrong;
    }
  }
  CHECK(wrong == 0);
}

struct EveryOrder {
  template <class X>
  constexpr auto operator()(const X& x) const {
    using namespace etch;
    return std::tuple{sort<1>(x), sort<-2, Descending>(x), topk<2, 1>(x), topk<3, 1, Smallest>(x)};
  }
};

template <class T, class Executor>
void check_sorting(Executor executor, int seeds, Index longest) {
  using namespace etch;
  auto orders = jit(EveryOrder{}, executor);
  for (int seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Index size = seed % 2 == 0 ? dice.between(3, 20) : dice.between(longest / 2, longest);
    auto x = zeros<Lines<T>>({batch = (seed + 1) % 4, length = size});
    for (T& value : x.mutable_values()) value = awkward_number<T>(dice);
    const auto [up, down, greatest, least] = orders(x);
    check_order(x, false, size, up);
    check_order(x, true, size, down);
    check_order(x, true, 2, greatest);
    check_order(x, false, 3, least);
  }
  CHECK_ERROR(orders(zeros<Lines<T>>({batch = 1, length = 2})), "topk: with");
}

}  // namespace test
