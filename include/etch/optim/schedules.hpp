// Learning rates as functions of the number of the step or the epoch, from 0: `adam.lr =
// schedule(step)`. They have PyTorch's names and values. They keep no state, so a run resumes from
// its step alone. Each throws if the step is negative, or if a number of steps is below 1.
#pragma once

#include <cstdint>
#include <etch/module.hpp>
#include <vector>

namespace etch::optim {

/// `lr`, times `gamma` after every `step_size` steps.
struct StepLR {
  double lr;
  std::int64_t step_size;
  double gamma = 0.1;

  double operator()(std::int64_t step) const;
};

/// `lr`, times `gamma` from each milestone on.
struct MultiStepLR {
  double lr;
  std::vector<std::int64_t> milestones;
  double gamma = 0.1;

  double operator()(std::int64_t step) const;
};

/// `lr`, times `gamma` after every step.
struct ExponentialLR {
  double lr;
  double gamma;

  double operator()(std::int64_t step) const;
};

/// `lr`, times a factor that moves in a line for `total_iters` steps, and then stays.
struct LinearLR {
  double lr;
  double start_factor = 1.0 / 3;
  double end_factor = 1;
  std::int64_t total_iters = 5;

  double operator()(std::int64_t step) const;
};

/// Half a cosine from `lr` down to `eta_min` at step `t_max`. Unlike PyTorch's, it then stays
/// there.
struct CosineAnnealingLR {
  double lr;
  std::int64_t t_max;
  double eta_min = 0;

  double operator()(std::int64_t step) const;
};

/// The same again and again: first for `t_0` steps, and then each time for `t_mult` times as many.
struct CosineAnnealingWarmRestarts {
  double lr;
  std::int64_t t_0;
  std::int64_t t_mult = 1;
  double eta_min = 0;

  double operator()(std::int64_t step) const;
};

/// Half a cosine up from `max_lr / div_factor` for a share of the steps, and another down to that
/// over `final_div_factor`, where it stays. It leaves the momentum alone.
struct OneCycleLR {
  double max_lr;
  std::int64_t total_steps;
  double pct_start = 0.3;
  double div_factor = 25;
  double final_div_factor = 1e4;

  double operator()(std::int64_t step) const;
};

/// Rises in a line over `steps` steps to where another schedule begins, and then follows that.
template <class Schedule>
struct Warmup {
  std::int64_t steps;
  Schedule then;

  double operator()(std::int64_t step) const {
    if (step >= steps || step < 0) return then(step < 0 ? step : step - steps);
    return then(0) * static_cast<double>(step + 1) / static_cast<double>(steps);
  }
};

template <class Schedule>
Warmup(std::int64_t, Schedule) -> Warmup<Schedule>;

/// `ReduceLROnPlateau`'s hyperparameters, with PyTorch's names and defaults.
struct ReduceLROnPlateauOptions {
  double lr;
  double factor = 0.1;
  std::int64_t patience = 10;
  /// A loss counts as better only if it is below the best by this share of it.
  double threshold = 1e-4;
  double min_lr = 0;
};

/// Multiplies the rate by `factor` once a loss has failed to improve more than `patience` times in
/// a row: `adam.lr = plateau(validation_loss)`. This one has state, and is a tree that a checkpoint
/// can keep.
struct ReduceLROnPlateau {
  ETCH_MODULE(ReduceLROnPlateau, (Scalar<double>, lr), (Scalar<double>, factor), (Scalar<std::int64_t>, patience),
              (Scalar<double>, threshold), (Scalar<double>, min_lr), (Scalar<double>, best), (Scalar<std::int64_t>, num_bad_epochs));

  constexpr ReduceLROnPlateau() = default;
  explicit ReduceLROnPlateau(const ReduceLROnPlateauOptions& options);

  double operator()(double loss);
};

}  // namespace etch::optim
