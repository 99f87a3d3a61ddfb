// The weights of Winograd's convolutions. They begin as they are packed for plain sums, phase by
// phase. Few weights are then kept transformed too. Many would come from memory at four times the
// size, so those are transformed as they are needed. The size of each filter comes last.
#pragma once

#include <etch/kernels/host/product.hpp>
#include <etch/kernels/host/winograd_accuracy.hpp>
#include <etch/kernels/host/winograd_products.hpp>

namespace etch::detail::host::winograd {

class Weights {
 public:
  static constexpr Index most_taps = 25;
  static constexpr Index most_phases = 4;

  /// Without `packed`, it only has its sizes.
  Weights(const Window& window, Direction direction, const float* packed);

  /// The elements that follow the plain weights.
  [[nodiscard]] Index added_size() const;

  /// Writes those.
  void transform(int threads) const;

  static bool are_kept(const Window& window);
  [[nodiscard]] bool are_kept() const { return are_kept_; }
  [[nodiscard]] Index width() const { return phases_[0].width; }  // of a panel
  [[nodiscard]] Index tap_count() const { return tap_count_; }
  [[nodiscard]] Index phase_count() const { return phase_count_; }
  [[nodiscard]] const Panels<float>& plain(Index phase) const { return phases_[phase]; }

  /// Where each tap's [channel][`width`] is, for the panel that begins at a filter.
  void list_taps(Index filter, const float** taps) const;

  /// [plane][channel][`width`], for such a panel.
  [[nodiscard]] float* kept(Index filter) const;
  [[nodiscard]] Index kept_plane() const { return (channels_ | 1) * width(); }

  [[nodiscard]] FilterSize* sizes() const {
    return reinterpret_cast<FilterSize*>(added_ + kept_size());
  }

 private:
  [[nodiscard]] Index kept_size() const;

  struct Tap {
    Index phase;
    Index number;  // in that phase
  };

  int scheme_;
  Index channels_ = 0;
  Index filters_ = 0;
  Index planes_;
  Index tap_count_;
  Index phase_count_;
  bool are_kept_;
  Panels<float> phases_[most_phases] = {};
  Tap taps_[most_taps] = {};
  float* added_;
};

}  // namespace etch::detail::host::winograd
