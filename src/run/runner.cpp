// Who owns an instance and its memory: a `jit` object, or else the calling thread.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <etch/detail/expression/statement.hpp>
#include <unordered_map>

#include "../host/instance.hpp"
#include "exchange.hpp"
#include "marks.hpp"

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

void run_instance(Instance& instance, const CompiledPlan& plan, Handle* const* inputs,
                  Handle* const* results) {
  instance.run(inputs, results);
  deliver_marks(plan.plan, inputs, results);
}

std::uint64_t serial_of(const CompiledPlan& plan) {
  static std::atomic<std::uint64_t> last = 0;
  const std::atomic_ref serial(*plan.serial);
  std::uint64_t none = 0;
  if (serial == none) serial.compare_exchange_strong(none, ++last);
  return serial;
}

/// Gives a handle the sizes of a type in which some static extents have names, or the reverse.
void translate_sizes(Handle& handle, const TensorInfo& from, const TensorInfo& to) {
  Index sizes[max_names + 1] = {};  // the last is for names that `to` lacks
  const auto size_of_name = [&](dsl::NameId name) -> Index& {
    const int k = to.find(name);
    return sizes[k < to.name_count ? k : max_names];
  };
  for (int k = 0; k < from.name_count; ++k) size_of_name(from.names[k]->id) = handle.sizes[k];
  for (int axis = 0; axis < from.shape.rank; ++axis) {
    if (from.shape.dims[axis].is_static())
      size_of_name(to.shape.dims[axis].names) = from.shape.dims[axis].offset;
  }
  std::copy_n(sizes, max_names, handle.sizes);
}

/// What a thread keeps from one statement to the next.
class Statements {
 public:
  Statements() = default;
  Statements(const Statements&) = delete;
  Statements& operator=(const Statements&) = delete;
  ~Statements() { destroyed = true; }

  /// Calls `f` with this thread's. Destructors of globals and of other thread-local objects may run
  /// after its own, and then get one that lasts for the call.
  template <class F>
  static void use(const F& f) {
    if (destroyed) {
      Statements passing;
      f(passing);
    } else {
      f(own());
    }
  }

  Handle* const* list(const Handle* leaves, int count) {
    inputs_.clear();
    for (int k = 0; k < count; ++k)
      inputs_.push_back(const_cast<Handle*>(leaves + k));  // only read
    return inputs_.data();
  }

  void run_erased(const CompiledPlan& plan, const Placement& placement, const Handle* leaves,
                  int count, const Erasure* types, Handle& result) {
    std::vector<Handle> erased = std::move(spare_handles_);  // dropped if the call throws
    erased.resize(static_cast<std::size_t>(count));
    for (int k = 0; k < count; ++k) {
      Handle& handle = erased[static_cast<std::size_t>(k)];
      retain(leaves[k].storage);
      handle.replace(leaves[k]);
      translate_sizes(handle, *types[k].own, *types[k].erased);
    }
    Handle* const results[] = {&result};
    run(plan, placement, list(erased.data(), count), results);
    translate_sizes(result, *types[count].erased, *types[count].own);
    erased.clear();
    spare_handles_ = std::move(erased);
  }

  void run(const CompiledPlan& plan, const Placement& placement, Handle* const* inputs,
           Handle* const* results) {
    Peers::report_failure_of([&] { run_unreported(plan, placement, inputs, results); }, &plan.plan);
  }

 private:
  void run_unreported(const CompiledPlan& plan, const Placement& placement, Handle* const* inputs,
                      Handle* const* results) {
    if (placement.make != nullptr) {
      run_instance(*make_instance(plan, placement, false), plan, inputs, results);
      return;
    }
    HostInstance& instance = instances_[placement.direct_convolution ? 1 : 0]
                                 .try_emplace(serial_of(plan), plan, placement, &memory_)
                                 .first->second;
    const auto let_go = [&] {
      memory_.reset();
      instance.shrink();
    };
    try {
      instance.set_threads(resolved(placement).threads);
      run_instance(instance, plan, inputs, results);
    } catch (...) {
      let_go();
      throw;
    }
    if (memory_->capacity > kept_bytes) let_go();
  }

  static Statements& own() {
    thread_local Statements statements;
    return statements;
  }

  static inline thread_local bool destroyed = false;

  Block memory_;
  std::unordered_map<std::uint64_t, HostInstance> instances_[2];
  std::vector<Handle*> inputs_;
  std::vector<Handle> spare_handles_;
};

/// Never 0, and greater in a forked child than in its parent.
int generation = 1;

[[gnu::constructor(101)]] void count_forks() {
  pthread_atfork(nullptr, nullptr, [] { ++generation; });
}

}  // namespace

/// A generic function has one plan for each list of argument types.
struct Runner::Entry {
  const CompiledPlan* plan;
  std::unique_ptr<Instance> instance;
  std::unique_ptr<Entry> next = {};
};

/// Keeps other threads out of a runner. Unlike a mutex, it knows when its holder was lost in a
/// fork.
class Runner::Turn {
 public:
  explicit Turn(Runner& runner) : busy_(runner.busy_) {
    int holder = 0;
    while ((holder = busy_.exchange(generation)) == generation) busy_.wait(holder);
    if (holder != 0) runner.entries_ = nullptr;  // half changed, and so not even safe to free
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    busy_ = 0;
    busy_.notify_all();
  }

 private:
  std::atomic_ref<int> busy_;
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
  const Turn turn(*this);
  instance_for(plan).prepare(inputs);
  if (placement_.make == nullptr) host::start_threads(placement_.threads);
}

void Runner::run(const CompiledPlan& plan, Handle* const* inputs, Handle* const* results) {
  const Turn turn(*this);
  Peers::report_failure_of([&] { run_instance(instance_for(plan), plan, inputs, results); },
                           &plan.plan);
}

Plan Runner::describe(const CompiledPlan& plan, Handle* const* inputs) {
  const Turn turn(*this);
  return make_instance(plan, placement_, false)->describe(inputs);
}

void run_once(const CompiledPlan& plan, const Placement& placement, Handle* const* inputs,
              Handle* const* results) {
  Statements::use([&](Statements& own) { own.run(plan, placement, inputs, results); });
}

void run_statement(const CompiledPlan& plan, const Placement& placement, const Handle* leaves,
                   int count, Handle& result) {
  Handle* const results[] = {&result};
  Statements::use(
      [&](Statements& own) { own.run(plan, placement, own.list(leaves, count), results); });
}

void run_erased_statement(const CompiledPlan& plan, const Placement& placement,
                          const Handle* leaves, int count, const Erasure* types, Handle& result) {
  Statements::use(
      [&](Statements& own) { own.run_erased(plan, placement, leaves, count, types, result); });
}

}  // namespace etch::detail
