// How a plan that the compiler made is handed to the library that runs it.
#pragma once

#include <etch/detail/trace/handle.hpp>
#include <etch/dsl/passes/plan.hpp>
#include <etch/executor.hpp>
#include <etch/plan.hpp>

namespace etch::detail {

struct CompiledPlan {
  dsl::PlanView plan;
  const void* const* kernels;  // the executor's `KernelTable`
  /// 0 until `run_once` numbers the plan. Its address cannot identify it: once a library has been
  /// unloaded, another plan may lie there.
  std::uint64_t* serial = nullptr;
};

class Instance;

/// An executor as a value. The core reaches a device only through `make`, and so never links CUDA.
struct Placement {
  int threads = 0;
  /// Null for the host. `repeats` is false for a plan that will run once.
  Instance* (*make)(const CompiledPlan& plan, const Placement& placement, bool repeats) = nullptr;
  int device = 0;
  void* stream = nullptr;
  bool tf32 = false;
  bool direct_convolution = false;
  /// What a band of rows should touch on the host, to stay in the second-level cache.
  Index band_bytes = Index{384} << 10;
};

/// Each executor gives its `placement`.
template <class Executor>
struct Lowering {};

template <class E>
concept Executor = requires(E executor) { Lowering<E>::placement(executor); };

/// Owns the memory of the plans that it has run. A copy starts with none. Threads take turns.
class Runner {
 public:
  explicit Runner(const Placement& placement);
  Runner(const Runner& other);
  Runner(Runner&& other) noexcept;
  Runner& operator=(Runner other) noexcept;
  ~Runner();

  [[nodiscard]] const Placement& placement() const { return placement_; }

  void run(const CompiledPlan& plan, Handle* const* inputs, Handle* const* results);
  void prepare(const CompiledPlan& plan, Handle* const* inputs);
  [[nodiscard]] Plan describe(const CompiledPlan& plan, Handle* const* inputs);

 private:
  struct Entry;
  class Turn;
  Instance& instance_for(const CompiledPlan& plan);

  Placement placement_;
  Entry* entries_ = nullptr;
  int busy_ = 0;  // only `Turn` uses it
};

/// Runs a plan with the calling thread's own working memory, and gives the results memory of
/// their own. This is how statements and transforms run outside `jit`.
void run_once(const CompiledPlan& plan, const Placement& placement, Handle* const* inputs,
              Handle* const* results);

}  // namespace etch::detail
