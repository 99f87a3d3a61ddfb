#pragma once

#include <cstddef>
#include <string>

/// A progress bar, on standard error. A terminal gets one line that is redrawn, and a log
/// gets a line for each quarter.
class Progress {
 public:
  Progress(std::string label, std::size_t samples);

  void advance(std::size_t samples, double loss);

  [[nodiscard]] double fraction() const {
    return static_cast<double>(done_) / static_cast<double>(total_);
  }

 private:
  std::string label_;
  std::size_t total_;
  std::size_t done_ = 0;
  double loss_sum_ = 0;
  double start_;
  bool terminal_;
};
