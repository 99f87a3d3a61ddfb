// What <etch/cuda.cuh> declares.
#include <etch/detail/plan/cuda.hpp>

#include "instance.hpp"
#include "mirror.hpp"

namespace etch::detail::cuda {

bool has_device() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count > 0;
  cudaGetLastError();
  return false;
}

Instance* make_instance(const CompiledPlan& plan, const Placement& placement, bool repeats) {
  const Scope scope(placement.device);
  return new DeviceInstance(plan, placement, repeats);
}

const void* read_on_device(const Handle& handle, const TensorInfo& info,
                           const Placement& placement) {
  const Scope scope(placement.device);
  const Queue& queue = Queue::of(placement.device, static_cast<cudaStream_t>(placement.stream));
  queue.resume();
  const Index bytes = bytes_of(handle, info);
  if (handle.storage == nullptr) return zeros_of(placement.device, bytes);
  const std::byte* memory = make_resident(*handle.storage, queue, bytes);
  note_lent(*handle.storage);
  queue.mark();
  return memory;
}

void* write_on_device(Handle& handle, const TensorInfo& info, const Placement& placement) {
  const Scope scope(placement.device);
  const Queue& queue = Queue::of(placement.device, static_cast<cudaStream_t>(placement.stream));
  queue.resume();
  const Index bytes = bytes_of(handle, info);
  std::byte* memory = own_on_device(handle, queue, bytes);
  note_written(*handle.storage, queue, bytes, true);
  handle.storage->lent_bytes = bytes;
  handle.mark = dsl::reached;
  note_lent(*handle.storage);
  queue.mark();
  return memory;
}

}  // namespace etch::detail::cuda
