// The modes that a module's call operator may take after its input.
#pragma once

#include <etch/random.hpp>

namespace etch::nn {

/// The type of `inference`.
struct Inference {
  static constexpr bool is_training = false;
};

/// The type of `training(rng)`.
struct RandomTraining {
  static constexpr bool is_training = true;
  Rng& rng;
};

/// The type of `training`.
struct Training {
  static constexpr bool is_training = true;
  /// Training with a generator, for modules that draw random numbers.
  constexpr RandomTraining operator()(Rng& rng) const { return {rng}; }
};

/// Norms use their running statistics.
inline constexpr Inference inference{};

/// Norms use the batch's statistics, and update their running ones.
inline constexpr Training training{};

}  // namespace etch::nn
