#include "instance.hpp"

#include <cstring>

namespace etch::detail {
namespace {

/// Where an argument's elements are. They are written only if nothing else can see them.
std::byte* elements_of(const Handle& handle, Index bytes) {
  if (handle.borrowed == Borrowed::device_memory) {
    throw Error("device_view: the host cannot use a device's memory; give jit the executor Cuda{}");
  }
  const void* data = handle.storage != nullptr              ? handle.storage->for_reading()
                     : handle.borrowed != Borrowed::nothing ? handle.number.address
                     : handle.has_number ? static_cast<const void*>(&handle.number)
                                         : shared_zeros(bytes);
  return static_cast<std::byte*>(const_cast<void*>(data));
}

}  // namespace

HostInstance::HostInstance(const CompiledPlan& plan, const Placement& placement, Block* borrowed)
    : backend_(placement),
      execution_(plan, backend_),
      arguments_(execution_.program()),
      threads_(placement.threads),
      memory_(borrowed != nullptr ? *borrowed : own_memory_) {
  for (const Arguments::Output& update : arguments_.updates) updates_.push_back({update});
  for (const Arguments::Output& result : arguments_.results) results_.push_back({result});
}

void HostInstance::bind(Handle* const* inputs) {
  if (std::exchange(isa_, host::active_isa()) != isa_) shrink();  // packed weights are stale
  execution_.bind(arguments_.bind(inputs), threads_);
  execution_.read_marks(inputs);
}

void HostInstance::place_update(Output& update, Handle* const* inputs) {
  const Handle& old = *inputs[update.slot];
  const Index bytes = execution_.bytes(update.buffer);
  const bool borrowed = old.borrowed != Borrowed::nothing;
  bool in_place = !execution_.may_stop_midway() && !arguments_.inputs[update.slot].aliased;
  if (!borrowed) {
    // Storage that a user holds a span of must keep its size, since a copy takes `lent_bytes`.
    in_place = in_place && BlockPool::suits(old.storage, bytes) &&
               (old.storage->lent_bytes == 0 || old.storage->lent_bytes == bytes);
  }
  // A view always gets a spare block. In a later call it may overlap another argument, and that
  // call must not allocate.
  const bool needs_spare = !update.scalar && (borrowed || !in_place);
  if (may_shrink(update) && (needs_spare || !arguments_.inputs[update.slot].read))
    update.pool.reserve_up_to(bytes);
  Block* spare = needs_spare ? &update.pool.take(bytes) : nullptr;
  update.chosen = in_place ? nullptr : spare;
  locate(update, elements_of(old, 0));
}

void HostInstance::locate(Output& output, std::byte* in_place) {
  execution_.locate(output.buffer, output.scalar ? reinterpret_cast<std::byte*>(&output.number)
                                   : output.chosen != nullptr ? (*output.chosen)->for_overwriting()
                                                              : in_place);
}

void HostInstance::prepare(Handle* const* inputs) {
  bind(inputs);
  try {
    if (reserve(memory_, execution_.arena_bytes() + execution_.scratch_bytes()))
      execution_.detach();
  } catch (const Error&) {
    shrink();  // or later, smaller calls would ask for the memory that has just been refused
    throw;
  }
  execution_.attach({memory_->memory(), memory_->memory() + execution_.arena_bytes(),
                     execution_.constants().data()});
  for (std::size_t i = 0; i < arguments_.inputs.size(); ++i)
    execution_.locate(i, elements_of(*inputs[i], execution_.bytes(i)));
  arguments_.find_aliases(inputs, [&](std::size_t i) -> Range {
    // A tensor's next value may be larger than its last.
    if (Storage* storage = inputs[i]->storage) return {storage->memory(), storage->capacity};
    if (inputs[i]->borrowed == Borrowed::nothing) return {};
    return {inputs[i]->number.address, execution_.bytes(i)};
  });
  for (Output& update : updates_) place_update(update, inputs);
  for (Output& result : results_) {
    const Index bytes = execution_.bytes(result.buffer);
    if (may_shrink(result)) result.pool.reserve_up_to(bytes);
    if (!result.scalar) result.chosen = &result.pool.take(bytes);
    locate(result, nullptr);
  }
  execution_.run_frozen();
}

void HostInstance::deliver(Output& output, Handle& handle) {
  arguments_.give_sizes(output, handle);
  if (output.scalar) {
    handle.number = output.number;
    handle.has_number = true;
  }
  Storage* storage = output.scalar ? nullptr : output.chosen->get();
  retain(storage);
  release(std::exchange(handle.storage, storage));
  if (!lasts()) output.pool = {};
}

void HostInstance::deliver_update(Output& update, Handle& handle) {
  if (handle.borrowed != Borrowed::nothing) {
    const auto bytes = static_cast<std::size_t>(execution_.bytes(update.buffer));
    if (update.scalar) std::memcpy(handle.number.address, &update.number, bytes);
    if (update.chosen != nullptr)
      std::memcpy(handle.number.address, (*update.chosen)->memory(), bytes);
  } else if (update.scalar) {
    deliver(update, handle);
  } else if (update.chosen == nullptr) {
    arguments_.give_sizes(update, handle);
    handle.storage->for_overwriting();
  } else {
    arguments_.give_sizes(update, handle);
    Block old(std::exchange(handle.storage, update.chosen->release()));
    // If the tensor may change its size in the next call, the pool keeps its old block for that.
    if (!may_shrink(update) || arguments_.inputs[update.slot].read) {
      update.pool = {};
    } else if (can_hold(old.get(), 0) && old->lent_bytes == 0) {
      *update.chosen = std::move(old);
    }
  }
}

void HostInstance::run(Handle* const* inputs, Handle* const* results) {
  prepare(inputs);
  const Index before = host::parallel_loops();
  execution_.run();
  // A call with other sizes may use more of the threads than this one, and must not allocate.
  if (host::parallel_loops() > before) host::start_threads(threads_);
  for (Output& update : updates_) deliver_update(update, *inputs[update.slot]);
  for (Output& result : results_) deliver(result, *results[result.slot]);
}

Plan HostInstance::describe(Handle* const* inputs) {
  bind(inputs);
  return execution_.describe();
}

}  // namespace etch::detail
