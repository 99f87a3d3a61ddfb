// Seeded choices for property tests, and a way to run them on every instruction set.
#pragma once

#include <catch2/catch.hpp>
#include <cmath>
#include <cstring>
#include <etch/kernels/host/isa.hpp>
#include <etch/kernels/host/parallel.hpp>
#include <memory>
#include <random>
#include <vector>

namespace test {

using etch::detail::Index;

class Dice {
 public:
  explicit Dice(int seed) : engine_(static_cast<unsigned>(seed)) {}

  Index between(Index low, Index high) {
    return low + static_cast<Index>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  int below(std::size_t count) { return static_cast<int>(engine_() % count); }
  bool one_in(int count) { return between(1, count) == 1; }
  double real(double low = -1, double high = 1) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }
  template <class T>
  std::vector<T> reals(Index count) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(real());
    return values;
  }
  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
};

template <class F>
void for_each_isa(const F& f) {
  using namespace etch::detail::host;
  struct Restore {
    Isa isa = active_isa();
    ~Restore() { limit_isa(isa); }
  } const restore;
  for (int isa = 0; isa <= static_cast<int>(supported_isa()); ++isa) {
    limit_isa(static_cast<Isa>(isa));
    CAPTURE(isa);
    f();
  }
}

/// Calls `f(dice)` for each seed on each instruction set.
template <class F>
void for_each_seed(int seeds, const F& f) {
  for_each_isa([&] {
    for (int seed = 0; seed < seeds; ++seed) {
      CAPTURE(seed);
      Dice dice(seed);
      f(dice);
    }
  });
}

/// Exactly the scratch that a kernel asked for, full of NaNs.
class Scratch {
 public:
  Scratch(Index bytes, int threads) : lines_((bytes + 63) / 64), threads_(threads) {
    for (Line& line : lines_) std::memset(line.bytes, 0xff, sizeof line);
  }
  operator etch::detail::host::Workspace() {
    return {threads_, reinterpret_cast<std::byte*>(lines_.data()), 64 * std::ssize(lines_)};
  }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };
  std::vector<Line> lines_;
  int threads_;
};

/// The largest difference, where NaNs and infinities must match exactly.
template <class A, class B>
double largest_error(const A& got, const B& want) {
  REQUIRE(got.size() == want.size());
  double largest = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const auto a = static_cast<double>(got[i]);
    const auto b = static_cast<double>(want[i]);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    largest = std::isnan(a - b) ? INFINITY : std::max(largest, std::abs(a - b));
  }
  return largest;
}

/// The rounding to expect in a sum of this many products of numbers within 1.
template <class T>
double sum_tolerance(Index terms) {
  return 4 * std::numeric_limits<T>::epsilon() * static_cast<double>(terms + 1) /
         std::max(1.0, std::sqrt(static_cast<double>(terms)) / 8);
}

}  // namespace test
