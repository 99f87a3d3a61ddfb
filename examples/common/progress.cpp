#include "progress.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace {

double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Progress::Progress(std::string label, std::size_t samples)
    : label_(std::move(label)), total_(samples), start_(seconds()), terminal_(isatty(2) == 1) {}

void Progress::advance(std::size_t samples, double loss) {
  constexpr std::size_t width = 24;
  const std::size_t updates = terminal_ ? 100 : 4;
  const std::size_t shown = done_ * updates / total_;
  done_ += samples;
  loss_sum_ += loss * static_cast<double>(samples);
  if (done_ * updates / total_ == shown) return;

  std::string bar(done_ * width / total_, '#');
  bar.resize(width, '.');
  std::fprintf(stderr, "%s%s [%s] %zu/%zu  loss %.4f  %.1f s%s", terminal_ ? "\r" : "",
               label_.c_str(), bar.c_str(), done_, total_, loss_sum_ / static_cast<double>(done_),
               seconds() - start_, terminal_ && done_ < total_ ? "" : "\n");
}
