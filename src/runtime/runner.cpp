// Who owns an instance and its memory: a `jit` object, or else the calling thread.
#include <etch/detail/expression.hpp>
#include <unordered_map>

#include "instance.hpp"

namespace etch::detail {
namespace {

constexpr int max_threads = 1024;

/// Outside `jit`, a thread keeps its working memory between statements up to this size.
constexpr Index kept_bytes = Index{64} << 20;

Host resolved(Host executor) {
  if (executor.threads < 0 || executor.threads > max_threads) {
    throw Error("Host: threads is " + std::to_string(executor.threads) +
                ", but must be from 0 to " + std::to_string(max_threads));
  }
  return {executor.threads > 0 ? executor.threads : host::default_threads()};
}

}  // namespace

/// A generic function has one plan for each list of argument types.
struct Runner::Entry {
  const CompiledPlan* plan;
  Instance instance;
  Block memory = {};
  std::unique_ptr<Entry> next = {};
};

Runner::Runner(Host executor) : executor_(resolved(executor)) {}

Runner::Runner(const Runner& other) : executor_(other.executor_) {}

Runner::Runner(Runner&& other) noexcept
    : executor_(other.executor_), entries_(std::exchange(other.entries_, nullptr)) {}

Runner& Runner::operator=(Runner other) noexcept {
  executor_ = other.executor_;
  std::swap(entries_, other.entries_);
  return *this;
}

Runner::~Runner() { delete entries_; }

Runner::Entry& Runner::entry_for(const CompiledPlan& plan) {
  for (Entry* entry = entries_; entry != nullptr; entry = entry->next.get()) {
    if (entry->plan == &plan) return *entry;
  }
  auto* entry = new Entry{&plan, Instance(plan, true)};
  entry->next.reset(std::exchange(entries_, entry));
  // OpenMP makes its threads on first use, and a later call may be the first large enough for them.
  host::parallel_for(executor_.threads, executor_.threads, [](Index, Index, int) {});
  return *entry;
}

void Runner::prepare(const CompiledPlan& plan, Handle* const* inputs) {
  Entry& entry = entry_for(plan);
  entry.instance.bind(inputs, executor_.threads);
  entry.instance.reserve_memory(inputs, entry.memory);
  entry.instance.execution().run_frozen();
}

void Runner::run(const CompiledPlan& plan, Handle* const* inputs, Handle* const* results) {
  prepare(plan, inputs);
  entry_for(plan).instance.run(inputs, results);
}

Plan Runner::describe(const CompiledPlan& plan, Handle* const* inputs) const {
  Instance instance(plan, false);
  instance.bind(inputs, executor_.threads);
  return instance.execution().describe();
}

void run_once(const CompiledPlan& plan, Host executor, Handle* const* inputs,
              Handle* const* results) {
  thread_local std::unordered_map<const CompiledPlan*, Instance> instances;
  thread_local Block memory;
  Instance& instance = instances.try_emplace(&plan, plan, false).first->second;
  const auto let_go = [&] {
    memory.reset();
    instance.execution().shrink();
  };
  try {
    instance.bind(inputs, resolved(executor).threads);
    instance.reserve_memory(inputs, memory);
    instance.run(inputs, results);
  } catch (...) {
    let_go();
    throw;
  }
  if (capacity_of(*memory) > kept_bytes) let_go();
}

void run_statement(const CompiledPlan& plan, Host executor, const Handle* leaves, int count,
                   Handle& result) {
  thread_local std::vector<Handle*> inputs;
  inputs.clear();
  for (int k = 0; k < count; ++k) inputs.push_back(const_cast<Handle*>(leaves + k));  // only read
  Handle* const results[] = {&result};
  run_once(plan, executor, inputs.data(), results);
}

}  // namespace etch::detail
