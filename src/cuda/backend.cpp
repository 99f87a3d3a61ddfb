#include "backend.hpp"

#include "../run/repeat.hpp"
#include "loops.hpp"
#include "ops/families.hpp"
#include "uploads.hpp"

namespace etch::detail::cuda {

bool Table::upload(const Queue& queue) {
  const bool moved = memory_.reserve(queue, std::ssize(bytes_));
  if (moved || !is_there_) cuda::upload(queue, memory_.data(), bytes_.data(), std::ssize(bytes_));
  is_there_ = true;
  return moved;
}

/// Each buffer begins where a library could have allocated it.
DeviceBackend::DeviceBackend(const Queue& own_queue, bool tf32)
    : Backend({.loops_transpose = false,
               .alignment = 256,
               .assigns_scalars_last = false,
               .only_loops_assign = true,
               .runs_on_threads = false,
               .overlaps_steps = true}),
      queue(own_queue),
      context{.stream = queue.stream,
              .bad_index = queue.bad_index,
              .report = queue.report,
              .tf32 = tf32} {}

bool DeviceBackend::ready_memory() {
  const Index bytes = counter_count_ * Index{sizeof(unsigned)};
  bool moved = bytes > 0 && counters_.reserve(queue, bytes);
  if (moved) fill_with_zeros({queue.stream}, counters_.data(), bytes);
  for (Table& table : tables_) moved = table.upload(queue) || moved;
  return moved;
}

const Kernel* DeviceBackend::find(dsl::Opcode op, DType type) const {
  using namespace ops;
  return find_kernel({matmuls(), convolutions(), quantized(), attention(), windows(), axes(),
                      stripes(), sources(), repeats()},
                     op, type);
}

LauncherPointer DeviceBackend::loop_launcher(const Program& program, const Step& step) const {
  return step.is_batch ? make_batch_launcher(program, step) : make_stages_launcher(program, step);
}

void DeviceBackend::copy(std::byte* to, const std::byte* from, Index bytes) const {
  cuda::copy({queue.device, context.stream}, to, from, bytes, cudaMemcpyDeviceToDevice);
}

void DeviceBackend::wait() const {
  check(cudaStreamSynchronize(queue.stream), "waiting for the device");
}

void DeviceBackend::read(std::byte* to, const std::byte* from, Index bytes) const {
  cuda::copy(queue, to, from, bytes, cudaMemcpyDeviceToHost);
  wait();
}

}  // namespace etch::detail::cuda
