// One call of a plan on the host, from the arguments' handles to the results'.
//
// No handle changes until every step has run, and a tensor is overwritten in place only if nothing
// else can see it. Otherwise its new value goes to new memory, so readers see the old one.
#pragma once

#include <etch/kernels/host/isa.hpp>

#include "../run/arguments.hpp"
#include "../run/block.hpp"
#include "../run/execution.hpp"
#include "../run/instance.hpp"
#include "backend.hpp"

namespace etch::detail {

class HostInstance final : public Instance {
 public:
  /// With `borrowed` as its working memory, it keeps none of its own, for results either.
  HostInstance(const CompiledPlan& plan, const Placement& placement, Block* borrowed = nullptr);

  void prepare(Handle* const* inputs) override;
  void run(Handle* const* inputs, Handle* const* results) override;
  Plan describe(Handle* const* inputs) override;

  void set_threads(int threads) { threads_ = threads; }
  void shrink() { execution_.shrink(); }

 private:
  struct Output : Arguments::Output {
    Number number = {};
    BlockPool pool = {};
    Block* chosen = nullptr;  // of the pool, for this call; null for a scalar and in place
  };

  void bind(Handle* const* inputs);
  void place_update(Output& update, Handle* const* inputs);
  void locate(Output& output, std::byte* in_place);
  void deliver(Output& output, Handle& handle);
  void deliver_update(Output& update, Handle& handle);

  /// Whether the instance keeps its memory from call to call.
  [[nodiscard]] bool lasts() const { return &memory_ == &own_memory_; }

  /// Whether a later call may need less memory for this output, and must not allocate then.
  [[nodiscard]] bool may_shrink(const Output& output) const {
    return lasts() && output.names.count > 0;
  }

  HostBackend backend_;
  Execution execution_;
  Arguments arguments_;
  int threads_;
  host::Isa isa_ = host::active_isa();
  Block own_memory_;
  Block& memory_;
  std::vector<Output> updates_;
  std::vector<Output> results_;
};

}  // namespace etch::detail
