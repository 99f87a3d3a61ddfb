// Who owns an instance and its memory: a `jit` object, or else the calling thread.
#include <etch/detail/expression.hpp>
#include <unordered_map>

#include "../host/instance.hpp"
#include "exchange.hpp"

namespace etch::detail {
namespace {

using host::max_threads;

/// Outside `jit`, a thread keeps its working memory between statements up to this size.
constexpr Index kept_bytes = Index{64} << 20;

Placement resolved(Placement placement) {
  if (placement.threads < 0 || placement.threads > max_threads) {
    throw Error("Host: threads is " + std::to_string(placement.threads) +
                ", but must be from 0 to " + std::to_string(max_threads));
  }
  if (placement.threads == 0) placement.threads = host::default_threads();
  return placement;
}

std::unique_ptr<Instance> make_instance(const CompiledPlan& plan, const Placement& placement,
                                        bool repeats) {
  if (placement.make != nullptr)
    return std::unique_ptr<Instance>(placement.make(plan, placement, repeats));
  return std::make_unique<HostInstance>(plan, placement);
}

}  // namespace

/// A generic function has one plan for each list of argument types.
struct Runner::Entry {
  const CompiledPlan* plan;
  std::unique_ptr<Instance> instance;
  std::unique_ptr<Entry> next = {};
};

Runner::Runner(const Placement& placement) : placement_(resolved(placement)) {}

Runner::Runner(const Runner& other) : placement_(other.placement_) {}

Runner::Runner(Runner&& other) noexcept
    : placement_(other.placement_), entries_(std::exchange(other.entries_, nullptr)) {}

Runner& Runner::operator=(Runner other) noexcept {
  placement_ = other.placement_;
  std::swap(entries_, other.entries_);
  return *this;
}

Runner::~Runner() { delete entries_; }

Instance& Runner::instance_for(const CompiledPlan& plan) {
  for (Entry* entry = entries_; entry != nullptr; entry = entry->next.get()) {
    if (entry->plan == &plan) return *entry->instance;
  }
  auto* entry = new Entry{&plan, make_instance(plan, placement_, true)};
  entry->next.reset(std::exchange(entries_, entry));
  return *entry->instance;
}

void Runner::prepare(const CompiledPlan& plan, Handle* const* inputs) {
  instance_for(plan).prepare(inputs);
  if (placement_.make == nullptr) host::start_threads(placement_.threads);
}

void Runner::run(const CompiledPlan& plan, Handle* const* inputs, Handle* const* results) {
  Peers::report_failure_of([&] { instance_for(plan).run(inputs, results); }, &plan.plan);
}

Plan Runner::describe(const CompiledPlan& plan, Handle* const* inputs) const {
  return make_instance(plan, placement_, false)->describe(inputs);
}

void run_once(const CompiledPlan& plan, const Placement& placement, Handle* const* inputs,
              Handle* const* results) {
  if (placement.make != nullptr) {
    Peers::report_failure_of([&] { make_instance(plan, placement, false)->run(inputs, results); },
                             &plan.plan);
    return;
  }
  thread_local Block memory;
  thread_local std::unordered_map<const CompiledPlan*, HostInstance> instances[2];
  HostInstance& instance = instances[placement.direct_convolution ? 1 : 0]
                               .try_emplace(&plan, plan, placement, &memory)
                               .first->second;
  const auto let_go = [&] {
    memory.reset();
    instance.shrink();
  };
  try {
    instance.set_threads(resolved(placement).threads);
    Peers::report_failure_of([&] { instance.run(inputs, results); }, &plan.plan);
  } catch (...) {
    let_go();
    throw;
  }
  if (memory->capacity > kept_bytes) let_go();
}

void run_statement(const CompiledPlan& plan, const Placement& placement, const Handle* leaves,
                   int count, Handle& result) {
  thread_local std::vector<Handle*> inputs;
  inputs.clear();
  for (int k = 0; k < count; ++k) inputs.push_back(const_cast<Handle*>(leaves + k));  // only read
  Handle* const results[] = {&result};
  run_once(plan, placement, inputs.data(), results);
}

}  // namespace etch::detail
