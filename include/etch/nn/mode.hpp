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

/// Batch norm uses its running statistics, and dropout does nothing.
inline constexpr Inference inference{};

/// Batch norm uses the batch's statistics, and updates its running ones.
inline constexpr Training training{};

}  // namespace etch::nn

namespace etch::detail {

template <class Mode>
concept IsMode = requires { Mode::is_training; };

template <class Mode>
concept Trains = IsMode<Mode> && Mode::is_training;

/// Where a call gives no mode.
struct NoMode {};

}  // namespace etch::detail
