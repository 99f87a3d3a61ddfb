// Counter-based random numbers: element `i` of a draw is a pure function of (seed, draw, i).
#pragma once

#include <cstdint>
#include <etch/kernels/scalar_math.hpp>
#include <limits>
#include <numbers>

namespace etch::detail {

enum class Distribution : std::uint8_t { uniform, normal };

struct RandomBits {
  std::uint64_t low;
  std::uint64_t high;
};

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
constexpr RandomBits philox(std::uint64_t key, RandomBits counter) {
  constexpr std::uint64_t word = 0xffffffff;
  std::uint64_t key0 = key & word;
  std::uint64_t key1 = key >> 32;
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = 0xD2511F53 * (counter.low & word);
    const std::uint64_t second = 0xCD9E8D57 * (counter.high & word);
    counter = {second << 32 | ((second >> 32) ^ (counter.low >> 32) ^ key0),
               first << 32 | ((first >> 32) ^ (counter.high >> 32) ^ key1)};
    key0 = (key0 + 0x9E3779B9) & word;
    key1 = (key1 + 0xBB67AE85) & word;
  }
  return counter;
}

/// A number in [0, 1) from the leading bits.
template <class T>
constexpr T unit_interval(std::uint64_t bits) {
  constexpr int digits = std::numeric_limits<T>::digits;
  return static_cast<T>(bits >> (64 - digits)) / static_cast<T>(std::uint64_t{1} << digits);
}

template <class T>
ETCH_KERNEL T random_element(Distribution distribution, Index seed, Index draw, Index element) {
  const RandomBits bits =
      philox(static_cast<std::uint64_t>(seed),
             {static_cast<std::uint64_t>(element), static_cast<std::uint64_t>(draw)});
  const T u = unit_interval<T>(bits.low);
  if (distribution == Distribution::uniform) return u;
  const T angle = 2 * std::numbers::pi_v<T> * unit_interval<T>(bits.high);
  return math::sqrt(-2 * math::log(1 - u)) * math::cos(angle);  // Box and Muller's transform
}

}  // namespace etch::detail
