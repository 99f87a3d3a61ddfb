// The tensors that a plan takes, assigns and returns, and their sizes in one call.
#pragma once

#include "../program/program.hpp"

namespace etch::detail {

/// Some bytes, of a host or a device.
struct Range {
  const std::byte* begin = nullptr;
  Index bytes = 0;

  [[nodiscard]] bool overlaps(const Range& other) const;
};

class Arguments {
 public:
  struct Input {
    dsl::Names names;
    bool assigned = false;
    bool read = false;
    bool unsized = false;  // it takes the call's sizes while it has none of its own
    bool in_tree = false;  // as a model's weights are, and a batch seldom is
    /// In this call: whether it shares memory with another argument, and one of the two is
    /// assigned.
    bool aliased = false;
  };

  /// An assigned argument or a result.
  struct Output {
    BufferId buffer;
    std::size_t slot;
    dsl::Names names;
    bool scalar;
  };

  std::vector<Input> inputs;
  std::vector<Output> updates;
  std::vector<Output> results;

  explicit Arguments(const Program& program);

  /// Checks the handles of a call, and takes their sizes.
  const Bindings& bind(Handle* const* handles);

  /// After `bind`: sets `aliased`, and throws if two that share memory are both assigned.
  /// `range_of(slot)` says where the back end sees an argument's elements.
  template <class F>
  void find_aliases(Handle* const* handles, const F& range_of) {
    for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i].aliased = repeated_[i];
    // Tensors share memory only until one is assigned, so each pair has a view.
    for (std::size_t view = 0; view < inputs.size(); ++view) {
      if (handles[view]->borrowed == Borrowed::nothing) continue;
      const Range viewed = range_of(view);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const bool matters = i != view && (inputs[view].assigned || inputs[i].assigned);
        if (matters && viewed.overlaps(range_of(i))) note_alias(view, i);
      }
    }
  }

  [[nodiscard]] bool has_sizes(const Output& output, const Handle& handle) const;
  void give_sizes(const Output& output, Handle& handle) const;

 private:
  void find_repeats(Handle* const* handles);
  void note_alias(std::size_t a, std::size_t b);

  Bindings bindings_;
  std::vector<const Handle*> last_handles_;
  std::vector<std::size_t> by_address_;
  std::vector<bool> repeated_;  // whether the same tensor is another argument too
};

}  // namespace etch::detail
