// All that a training run needs to go on, in one file. Its keys begin with "model.", "optimizer.",
// "rng." and "extra".
#pragma once

#include <etch/detail/files.hpp>
#include <etch/random.hpp>

namespace etch {

namespace detail {

struct NoExtra {};

template <class Model, class Optimizer, class Extra>
NamedTensors checkpoint_names(const Model& model, const Optimizer& optimizer, const Rng& rng,
                              const Extra& extra) {
  NamedTensors tensors;
  add_names(tensors, "model", model);
  add_names(tensors, "optimizer", optimizer);
  add_names(tensors, "rng", rng);
  add_names(tensors, "extra", extra);
  return tensors;
}

}  // namespace detail

/// Saves as `save` does. `extra` is any further tree, such as the number of the step.
template <class Model, class Optimizer, class Extra = detail::NoExtra>
void save_checkpoint(const detail::Path& path, const Model& model, const Optimizer& optimizer,
                     const Rng& rng, const Extra& extra = {}) {
  detail::save_tensors(path, detail::checkpoint_names(model, optimizer, rng, extra));
}

/// Restores all of them, or if it throws, none.
template <class Model, class Optimizer, class Extra = detail::NoExtra>
void load_checkpoint(const detail::Source& source, Model& model, Optimizer& optimizer, Rng& rng,
                     Extra&& extra = {}) {
  using namespace detail;
  static_assert(refers_to_writable<Model&> && refers_to_writable<Optimizer&> &&
                    (refers_to_writable<Extra> || std::is_same_v<Extra, NoExtra>),
                "load_checkpoint: it needs the trees themselves, not const and not copies");
  load_tensors(source, checkpoint_names(model, optimizer, rng, extra), {}, false);
}

}  // namespace etch
