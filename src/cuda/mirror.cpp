#include "mirror.hpp"

#include "../run/block.hpp"
#include "uploads.hpp"

namespace etch::detail::cuda {
namespace {

struct DeviceMirror final : Mirror {
  DeviceMemory memory;
  const Queue* writer = nullptr;
  Index written_bytes = 0;
  bool lent = false;
};

DeviceMirror& mirror_of(Storage& storage) { return static_cast<DeviceMirror&>(*storage.mirror); }

/// Whether a user's span may have changed the host's elements since a device last saw them.
bool may_have_changed(const Storage& storage) {
  return storage.lent_on_host && storage.download.load(std::memory_order_acquire) == nullptr;
}

void download(Storage& storage) {
  // Other threads may queue work during the long wait. They only read this storage, and so change
  // none of the members used here.
  const DeviceMirror& mirror = mirror_of(storage);
  const Queue& writer = *mirror.writer;
  check(cudaEventSynchronize(writer.done), "waiting for the device");

  const Scope scope(writer.device);
  if (storage.download.load(std::memory_order_acquire) == nullptr) return;
  writer.throw_if_check_failed();
  if (mirror.lent) check(cudaDeviceSynchronize(), "waiting for the device");
  const Queue& own = Queue::of(writer.device, nullptr);
  copy(own, storage.memory(), mirror.memory.data(), mirror.written_bytes, cudaMemcpyDeviceToHost);
  check(cudaStreamSynchronize(own.stream), "waiting for the device");
  storage.download.store(nullptr, std::memory_order_release);
}

}  // namespace

bool has_mirror_on(Storage& storage, int device) {
  if (!storage.mirror) return false;
  const DeviceMemory& memory = mirror_of(storage).memory;
  return memory.data() != nullptr && memory.last_user()->device == device;
}

std::byte* resident(Storage& storage, const Queue& queue) {
  if (!storage.mirror_is_current || may_have_changed(storage)) return nullptr;
  return has_mirror_on(storage, queue.device) ? mirror_of(storage).memory.read(queue) : nullptr;
}

std::byte* mirror_memory(Storage& storage, const Queue& queue) {
  if (!storage.mirror) storage.mirror = std::make_unique<DeviceMirror>();
  DeviceMemory& memory = mirror_of(storage).memory;
  const bool was_current = std::exchange(storage.mirror_is_current, false);  // in case it throws
  storage.mirror_is_current = !memory.reserve(queue, storage.capacity) && was_current;
  return memory.data();
}

std::byte* make_resident(Storage& storage, const Queue& queue, Index bytes) {
  if (resident(storage, queue) != nullptr) return mirror_of(storage).memory.use(queue);
  const std::byte* elements = storage.for_reading();
  std::byte* memory = mirror_memory(storage, queue);
  upload(queue, memory, elements, bytes);
  storage.mirror_is_current = true;
  return memory;
}

void note_written(Storage& storage, const Queue& queue, Index bytes, bool lent) {
  DeviceMirror& mirror = mirror_of(storage);
  mirror.writer = &queue;
  mirror.written_bytes = bytes;
  mirror.lent = lent;
  storage.mirror_is_current = true;
  storage.stamp = 0;
  storage.download.store(download, std::memory_order_release);
}

void note_lent(Storage& storage) { mirror_of(storage).memory.lend(); }

void copy_elements(const Queue& queue, std::byte* to, const Handle& handle, Index bytes) {
  if (handle.borrowed == Borrowed::device_memory) {
    copy(queue, to, handle.number.address, bytes, cudaMemcpyDefault);
  } else if (handle.borrowed == Borrowed::host_memory) {
    upload(queue, to, handle.number.address, bytes);
  } else if (handle.storage == nullptr && handle.has_number) {
    upload(queue, to, &handle.number, bytes);
  } else if (handle.storage == nullptr) {
    fill_with_zeros({queue.stream}, to, bytes);
  } else if (const std::byte* there = resident(*handle.storage, queue)) {
    copy(queue, to, there, bytes, cudaMemcpyDeviceToDevice);
  } else {
    upload(queue, to, handle.storage->for_reading(), bytes);
  }
}

std::byte* own_on_device(Handle& handle, const Queue& queue, Index bytes, bool keeps) {
  if (keeps && can_hold(handle.storage, bytes)) return make_resident(*handle.storage, queue, bytes);
  Block block(allocate_storage(bytes));
  std::byte* memory = mirror_memory(*block, queue);
  const Handle zeros;
  copy_elements(queue, memory, keeps ? handle : zeros, bytes);
  note_written(*block, queue, bytes);
  queue.mark();  // the old storage may be freed here, after this copy
  release(std::exchange(handle.storage, block.release()));
  return memory;
}

std::uint64_t stamp_of(Storage& storage) {
  static std::uint64_t last = 0;
  return storage.stamp != 0 && !may_have_changed(storage) ? storage.stamp : storage.stamp = ++last;
}

}  // namespace etch::detail::cuda
