// One call of a plan, from the arguments' handles to the results'.
//
// No handle changes until every step has run, and a tensor is overwritten in place only if nothing
// else can see it. Otherwise its new value goes to new memory, so readers see the old one.
#pragma once

#include "execution.hpp"

namespace etch::detail {

class Instance {
 public:
  /// If `pools`, it keeps the memory of results, to use again once they have been dropped.
  Instance(const CompiledPlan& plan, bool pools);

  /// Checks the arguments and takes their sizes.
  void bind(Handle* const* inputs, int threads);

  /// After `bind`: allocates all that `run` needs.
  void reserve_memory(Handle* const* inputs, Block& memory);

  /// After `reserve_memory`.
  void run(Handle* const* inputs, Handle* const* results);

  Execution& execution() { return execution_; }

 private:
  struct Input {
    dsl::Names names;
    bool seen_twice = false;
    bool assigned = false;
  };

  /// An assigned argument or a result.
  struct Output {
    BufferId buffer;
    std::size_t slot;
    dsl::Names names;
    bool scalar;
    Number number = {};
    Block blocks[2] = {};       // a result alternates, since `r = f(x)` holds the last one
    Storage* chosen = nullptr;  // for this call; null for a scalar and in place
  };

  void find_repeats(Handle* const* inputs);
  void choose_block(Output& result);
  [[nodiscard]] bool overlaps(Handle* const* inputs, std::size_t written) const;
  [[nodiscard]] bool is_viewed(Handle* const* inputs, Storage& storage) const;
  void place_update(Output& update, Handle* const* inputs);
  void locate(Output& output, std::byte* in_place);
  void deliver(Output& output, Handle& handle, bool keeps_block);

  Execution execution_;
  Bindings bindings_;
  bool pools_;
  std::vector<Input> inputs_;
  std::vector<Output> updates_;
  std::vector<Output> results_;
  std::vector<const Handle*> last_handles_;
  std::vector<std::size_t> by_address_;
  std::vector<std::size_t> views_;  // the inputs that are borrowed
};

}  // namespace etch::detail
