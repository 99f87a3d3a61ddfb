#include <algorithm>
#include <cmath>
#include <etch/optim/schedules.hpp>
#include <numbers>

namespace etch::optim {
namespace {

/// `steps` is the least of the schedule's numbers of steps.
void check(const char* name, std::int64_t step, std::int64_t steps = 1) {
  if (step < 0) throw Error(name + (": the step is " + std::to_string(step)) + ", but starts at 0");
  if (steps < 1)
    throw Error(name + (": a number of steps is " + std::to_string(steps)) +
                ", but must be at least 1");
}

double share(std::int64_t step, std::int64_t steps) {
  return static_cast<double>(std::min(step, steps)) / static_cast<double>(steps);
}

double half_cosine(double from, double to, double done) {
  return to + (from - to) * (1 + std::cos(std::numbers::pi * done)) / 2;
}

}  // namespace

double StepLR::operator()(std::int64_t step) const {
  check("StepLR", step, step_size);
  return lr * std::pow(gamma, step / step_size);
}

double MultiStepLR::operator()(std::int64_t step) const {
  check("MultiStepLR", step);
  return lr * std::pow(gamma, std::ranges::count_if(milestones, [&](auto m) { return m <= step; }));
}

double ExponentialLR::operator()(std::int64_t step) const {
  check("ExponentialLR", step);
  return lr * std::pow(gamma, step);
}

double LinearLR::operator()(std::int64_t step) const {
  check("LinearLR", step, total_iters);
  return lr * std::lerp(start_factor, end_factor, share(step, total_iters));
}

double CosineAnnealingLR::operator()(std::int64_t step) const {
  check("CosineAnnealingLR", step, t_max);
  return half_cosine(lr, eta_min, share(step, t_max));
}

double CosineAnnealingWarmRestarts::operator()(std::int64_t step) const {
  check("CosineAnnealingWarmRestarts", step, std::min(t_0, t_mult));
  std::int64_t period = t_0;
  if (t_mult == 1) step %= period;
  for (; step >= period; period *= t_mult) step -= period;
  return half_cosine(lr, eta_min, share(step, period));
}

double OneCycleLR::operator()(std::int64_t step) const {
  check("OneCycleLR", step, total_steps);
  if (!(pct_start >= 0 && pct_start <= 1)) throw Error("OneCycleLR: pct_start must be from 0 to 1");
  const double first = max_lr / div_factor;
  const double peak = pct_start * static_cast<double>(total_steps) - 1;
  const auto last = static_cast<double>(total_steps - 1);
  const double now = std::min(static_cast<double>(step), last);
  if (now <= peak) return peak > 0 ? half_cosine(first, max_lr, now / peak) : max_lr;
  return half_cosine(max_lr, first / final_div_factor, (now - peak) / (last - peak));
}

ReduceLROnPlateau::ReduceLROnPlateau(const ReduceLROnPlateauOptions& options)
    : lr(options.lr),
      factor(options.factor),
      patience(options.patience),
      threshold(options.threshold),
      min_lr(options.min_lr),
      best(std::numeric_limits<double>::infinity()) {
  if (!(options.factor >= 0 && options.factor < 1))
    throw Error("ReduceLROnPlateau: factor must be at least 0, and below 1");
}

double ReduceLROnPlateau::operator()(double loss) {
  const bool better = loss < best.item() * (1 - threshold.item());
  if (better) best = loss;
  num_bad_epochs = better ? 0 : num_bad_epochs.item() + 1;
  if (num_bad_epochs.item() > patience.item()) {
    lr = std::min(lr.item(), std::max(lr.item() * factor.item(), min_lr.item()));
    num_bad_epochs = 0;
  }
  return lr.item();
}

}  // namespace etch::optim
