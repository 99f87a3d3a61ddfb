#include "instance.hpp"

#include <algorithm>
#include <cstring>

#include "../run/exchange.hpp"
#include "branches.hpp"
#include "mirror.hpp"
#include "uploads.hpp"

namespace etch::detail::cuda {
namespace {

/// That one step can serve in turn without uploading them again.
constexpr std::size_t most_layers = 128;

/// Holds the lock during a call, and marks its end however that comes.
class Call {
 public:
  explicit Call(const Queue& queue) : scope_(queue.device), queue_(queue) { queue.resume(); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { cudaEventRecord(queue_.done, queue_.stream); }

 private:
  Scope scope_;
  const Queue& queue_;
};

/// Where a handle's elements are on the queue's device, or null.
std::byte* address_on_device(const Handle& handle, const Queue& queue) {
  if (handle.borrowed == Borrowed::device_memory) return handle.number.address;
  return handle.storage != nullptr ? resident(*handle.storage, queue) : nullptr;
}

void check_is_on_device(const Handle& handle, int device) {
  cudaPointerAttributes kind{};
  check(cudaPointerGetAttributes(&kind, handle.number.address), "cudaPointerGetAttributes");
  if (kind.type == cudaMemoryTypeUnregistered) {
    throw Error("device_view: the memory is the host's; use view");
  }
  if (kind.type == cudaMemoryTypeDevice && kind.device != device) {
    throw Error("device_view: the memory is on device " + std::to_string(kind.device) +
                ", but the executor has device " + std::to_string(device));
  }
}

}  // namespace

DeviceInstance::DeviceInstance(const CompiledPlan& plan, const Placement& placement, bool repeats)
    : queue_(Queue::of(placement.device, static_cast<cudaStream_t>(placement.stream))),
      backend_(queue_, placement.tf32),
      execution_(plan, backend_),
      arguments_(execution_.program()),
      repeats_(repeats),
      replays_(repeats && !separate_ && !execution_.is_watched() &&
               (!has_exchange(plan.plan) || Team::is_possible())),
      buffers_(separate_ ? execution_.program().buffers.size() : 0),
      inputs_(arguments_.inputs.size()),
      results_(arguments_.results.size()) {
  if (replays_ && has_exchange(plan.plan)) team_.emplace(execution_, backend_);
}

void DeviceInstance::reserve_arena() {
  const std::span<const std::byte> constants = execution_.constants();
  bool moved = arena_.reserve(queue_, separate_ ? 0 : execution_.arena_bytes());
  moved = scratch_.reserve(queue_, execution_.scratch_bytes()) || moved;
  const bool constants_moved = constants_.reserve(queue_, std::ssize(constants));
  if (backend_.ready_memory() || constants_moved) graphs_.clear();
  if (constants_moved || !constants_are_there_) {
    upload(queue_, constants_.data(), constants.data(), std::ssize(constants));
    constants_are_there_ = true;
  }
  for (BufferId b = 0; b < buffers_.size(); ++b) {
    if (execution_.owns_arena(b))
      moved = buffers_[b].reserve(queue_, execution_.bytes(b), true) || moved;
  }
  if (moved) execution_.detach();
  if (execution_.attach({arena_.data(), scratch_.data(), constants_.data()})) graphs_.clear();
  for (BufferId b = 0; b < buffers_.size(); ++b) {
    if (execution_.owns_arena(b)) execution_.locate(b, buffers_[b].data());
  }
}

void DeviceInstance::find_aliases(Handle* const* inputs) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs[i]->borrowed == Borrowed::device_memory && execution_.bytes(i) > 0)
      check_is_on_device(*inputs[i], queue_.device);
  }
  arguments_.find_aliases(inputs, [&](std::size_t i) {
    const Handle& handle = *inputs[i];
    const std::byte* begin = handle.borrowed != Borrowed::nothing
                                 ? handle.number.address
                                 : address_on_device(handle, queue_);
    return Range{begin, begin == nullptr ? 0 : execution_.bytes(i)};
  });
}

/// Whether a tree's tensor is to have a copy of its own on the device. The first call's has, since
/// it is most likely a weight that other steps read too. So have those that soon come again, as
/// when one step serves each layer of a model. A long list of batches does not fill the device.
bool DeviceInstance::should_stay(Input& input, Storage& storage, const Content& content) const {
  if (storage.mirror) return has_mirror_on(storage, queue_.device);
  if (input.uploaded.empty()) {
    input.uploaded.resize(most_layers);
    return true;
  }
  if (std::ranges::count(input.uploaded, content.bits) > 0) return has_room_for(content.bytes);
  input.uploaded[input.uploads++ % most_layers] = content.bits;
  return false;
}

/// Gives the address at which the step reads an argument. That is its own memory if it is on the
/// device, and in a tree or at the same address as in the last call. Otherwise it is copied to a
/// slot.
std::byte* DeviceInstance::place_read(std::size_t slot, const Handle& handle) {
  Input& input = inputs_[slot];
  const Index bytes = execution_.bytes(slot);
  Content content{Content::Kind::unknown, 0, bytes};
  if (handle.storage != nullptr) {
    content = {Content::Kind::storage, stamp_of(*handle.storage), bytes};
  } else if (handle.borrowed == Borrowed::nothing) {
    content.kind = handle.has_number ? Content::Kind::number : Content::Kind::zeros;
    if (handle.has_number)
      std::memcpy(&content.bits, &handle.number, static_cast<std::size_t>(bytes));
  }
  if (content.kind != Content::Kind::unknown && content == input.content) return input.slot.data();

  const bool in_tree = arguments_.inputs[slot].in_tree;
  std::byte* address = address_on_device(handle, queue_);
  // A plan that runs once has no slots to keep, so the upload stays with the tensor.
  if (address == nullptr && handle.storage != nullptr &&
      (!replays_ || (in_tree && should_stay(input, *handle.storage, content)))) {
    address = make_resident(*handle.storage, queue_, bytes);
  }
  const std::byte* last = std::exchange(input.last_address, address);
  const bool stays =
      !replays_ || in_tree || address == last || (last == nullptr && input.slot.data() == nullptr);
  if (address != nullptr && stays && !arguments_.inputs[slot].aliased) return address;

  input.content = {};
  input.slot.reserve(queue_, bytes, separate_);
  copy_elements(queue_, input.slot.data(), handle, bytes);
  input.content = content;
  return input.slot.data();
}

/// The memory starts with the old elements, since a failed check suppresses the writes.
std::byte* DeviceInstance::place_assigned(const Arguments::Output& update, Handle& handle,
                                          bool resizes) {
  const Index bytes = execution_.bytes(update.buffer);
  if (handle.borrowed == Borrowed::device_memory) return handle.number.address;
  if (handle.borrowed == Borrowed::host_memory) return place_read(update.slot, handle);
  const bool keeps = arguments_.has_sizes(update, handle);
  if (!keeps && !resizes) return nullptr;
  std::byte* memory = own_on_device(handle, queue_, bytes, keeps);
  arguments_.give_sizes(update, handle);
  return memory;
}

void DeviceInstance::stage(Handle* const* inputs, bool resizes) {
  queue_.throw_if_check_failed();
  backend_.context.stream = queue_.stream;
  sizes_ = &arguments_.bind(inputs);
  if (execution_.bind(*sizes_, 1)) constants_are_there_ = false;
  if (execution_.read_marks(inputs)) constants_are_there_ = false;
  find_aliases(inputs);
  try {
    reserve_arena();
  } catch (const Error&) {
    // Otherwise later, smaller calls would ask for the memory that has just been refused.
    execution_.shrink();
    throw;
  }
  for (std::size_t k = 0; k < results_.size(); ++k) {
    const BufferId buffer = arguments_.results[k].buffer;
    Result& result = results_[k];
    if (repeats_ && arguments_.results[k].names.count > 0) {
      for (const Block& block : result.pool.reserve_up_to(execution_.bytes(buffer)))
        mirror_memory(*block, queue_);
    }
    result.chosen = result.pool.take(execution_.bytes(buffer)).get();
    result.chosen->for_overwriting();
    std::byte* memory = mirror_memory(*result.chosen, queue_);
    if (replays_) result.slot.reserve(queue_, execution_.bytes(buffer));
    execution_.locate(buffer, replays_ ? result.slot.data() : memory);
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Arguments::Input& input = arguments_.inputs[i];
    if (input.read && !input.assigned) execution_.locate(i, place_read(i, *inputs[i]));
  }
  for (const Arguments::Output& update : arguments_.updates) {
    std::byte* memory = place_assigned(update, *inputs[update.slot], resizes);
    execution_.locate(update.slot, memory);
    execution_.locate(update.buffer, memory);
  }
  execution_.run_frozen();
}

void DeviceInstance::prepare(Handle* const* inputs) {
  const Call call(queue_);
  stage(inputs, false);
}

void DeviceInstance::run(Handle* const* inputs, Handle* const* results) {
  const Call call(queue_);
  stage(inputs, true);
  // From here on the device's elements are the true ones, even if a launch fails.
  for (const Arguments::Output& update : arguments_.updates) {
    Storage* storage = inputs[update.slot]->storage;
    if (storage != nullptr) note_written(*storage, queue_, execution_.bytes(update.buffer));
  }
  const bool has_launched = team_ ? team_->run(graphs_, *sizes_) : replays_ && replay();
  if (!has_launched) {
    backend_.context.stream = queue_.stream;
    execution_.run();
  }
  deliver(inputs, results);
}

/// Most steps are always called alike, so the very first call is recorded at once. Other sizes and
/// addresses are recorded when they come again. A step runs directly before it is first recorded,
/// so that the libraries have set themselves up. Says whether the step has been launched.
bool DeviceInstance::replay() {
  Graphs::Entry& entry = graphs_.find(*sizes_, execution_.locations());
  const bool is_new = !std::exchange(entry.has_run, true);
  if (is_new) execution_.run();
  if (!entry.graph && (!is_new || graphs_.size() == 1)) {
    entry.graph = record(queue_.device, [this](cudaStream_t stream) {
      backend_.context.stream = stream;
      record_branches(execution_, stream, [this](std::size_t step) { execution_.run_step(step); });
    });
  }
  if (is_new || !entry.graph) return is_new;
  check(cudaGraphLaunch(entry.graph.get(), queue_.stream), "cudaGraphLaunch");
  return true;
}

void DeviceInstance::deliver(Handle* const* inputs, Handle* const* results) {
  for (std::size_t k = 0; k < results_.size(); ++k) {
    const Arguments::Output& output = arguments_.results[k];
    Storage& storage = *results_[k].chosen;
    const Index bytes = execution_.bytes(output.buffer);
    if (replays_)
      copy(queue_, mirror_memory(storage, queue_), results_[k].slot.data(), bytes,
           cudaMemcpyDeviceToDevice);
    note_written(storage, queue_, bytes);
    Handle& handle = *results[output.slot];
    arguments_.give_sizes(output, handle);
    retain(&storage);
    release(std::exchange(handle.storage, &storage));
  }
  bool waits = false;
  for (const Arguments::Output& update : arguments_.updates) {
    const Handle& handle = *inputs[update.slot];
    if (handle.borrowed != Borrowed::host_memory) continue;
    copy(queue_, handle.number.address, inputs_[update.slot].slot.data(),
         execution_.bytes(update.buffer), cudaMemcpyDefault);
    waits = true;
  }
  if (!waits) return;
  backend_.wait();
  queue_.throw_if_check_failed();
}

Plan DeviceInstance::describe(Handle* const* inputs) {
  const Scope scope(queue_.device);
  execution_.bind(arguments_.bind(inputs), 1);
  return execution_.describe();
}

}  // namespace etch::detail::cuda
