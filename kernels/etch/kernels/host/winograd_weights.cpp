#include <etch/kernels/host/phases.hpp>
#include <etch/kernels/host/winograd_weights.hpp>

namespace etch::detail::host::winograd {

Weights::Weights(const Window& window, Direction direction, const float* packed)
    : scheme_(scheme_for(window, direction).value_or(0)),
      planes_(PlaneTerms::of(scheme_).weights),
      tap_count_(window.taps()),
      phase_count_(host::phase_count(window, direction)),
      are_kept_(are_kept(window)),
      added_(const_cast<float*>(packed)) {
  for (Index p = 0; p < phase_count_; ++p) {
    const Phase phase = phase_of(window, direction, p);
    channels_ = phase.window.channels;
    filters_ = phase.window.filters;
    phases_[p] = multiplier<float>().panels(added_, phase.window.taps() * channels_, filters_);
    if (packed != nullptr) added_ += phases_[p].size();
    for (Index tap = 0; tap < phase.window.taps(); ++tap)
      taps_[phase_count_ == 1 ? tap : phase.original_tap(window, tap)] = {p, tap};
  }
}

bool Weights::are_kept(const Window& window) {
  const int planes = PlaneTerms::of(scheme_for(window, Direction::forward).value_or(0)).weights;
  return planes * window.channels * window.filters <= Index{36} * 128 * 128;
}

Index Weights::kept_size() const {
  return are_kept_ ? ceil_div(filters_, width()) * planes_ * kept_plane() : 0;
}

Index Weights::added_size() const {
  return kept_size() + filters_ * Index{sizeof(FilterSize) / sizeof(float)};
}

float* Weights::kept(Index filter) const {
  return added_ + filter / width() * planes_ * kept_plane();
}

void Weights::list_taps(Index filter, const float** taps) const {
  for (Index t = 0; t < tap_count_; ++t) {
    const Panels<float>& panels = phases_[taps_[t].phase];
    taps[t] = panels.data + filter * panels.depth + taps_[t].number * channels_ * width();
  }
}

/// A task transforms a share of one panel's channels. The first ones each measure a line of
/// filters.
void Weights::transform(int threads) const {
  const Transforms transforms = Transforms::of(scheme_);
  const Index panels = ceil_div(filters_, width());
  const Index shares = std::max(ceil_div(width(), line), are_kept_ ? ceil_div(threads, panels) : 1);
  parallel_for(threads, panels * shares, [&](Index begin, Index end, int) {
    for (Index task = begin; task < end; ++task) {
      const Index filter = task / shares * width();
      const Index share = task % shares;
      const float* taps[most_taps];
      list_taps(filter, taps);
      const Index column = share * line;
      const Index measured = std::min({line, width() - column, filters_ - filter - column});
      if (measured > 0)
        measure_filters({taps, tap_count_, channels_, width(), column, measured},
                        sizes() + filter + column);
      if (!are_kept_) continue;
      const Index first = channels_ * share / shares * width();
      const Index count = channels_ * (share + 1) / shares * width() - first;
      transforms.from_weights({taps, first, count, kept(filter) + first, kept_plane()});
    }
  });
}

}  // namespace etch::detail::host::winograd
