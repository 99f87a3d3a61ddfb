// The door from a plan that the compiler made to the compiled code that runs it.
#pragma once

#include <etch/detail/handle.hpp>
#include <etch/dsl/plan.hpp>
#include <etch/executor.hpp>
#include <etch/kernels/host/tile.hpp>
#include <etch/plan.hpp>

namespace etch::detail {

struct CompiledPlan {
  dsl::PlanView plan;
  const host::TileKernel* const* kernels;
};

/// Owns the memory of the plans that it has run. A copy starts with none.
class Runner {
 public:
  explicit Runner(Host executor);
  Runner(const Runner& other);
  Runner(Runner&& other) noexcept;
  Runner& operator=(Runner other) noexcept;
  ~Runner();

  [[nodiscard]] Host executor() const { return executor_; }

  void run(const CompiledPlan& plan, Handle* const* inputs, Handle* const* results);
  void prepare(const CompiledPlan& plan, Handle* const* inputs);
  [[nodiscard]] Plan describe(const CompiledPlan& plan, Handle* const* inputs) const;

 private:
  struct Entry;
  Entry& entry_for(const CompiledPlan& plan);

  Host executor_;
  Entry* entries_ = nullptr;
};

/// Runs a plan with the calling thread's own working memory, and gives the results memory of
/// their own. This is how statements and transforms run outside `jit`.
void run_once(const CompiledPlan& plan, Host executor, Handle* const* inputs,
              Handle* const* results);

}  // namespace etch::detail
