// The ops whose values come from outside the graph: a generator, or the other processes.
#include <etch/kernels/cuda/average.hpp>
#include <etch/kernels/cuda/axis.hpp>

#include "../../run/exchange.hpp"
#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

LauncherPointer random(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program), type = result_type(program, step),
                    distribution = program.parameters<dsl::Random>(step.works[0])](
                       Index count, Operands x, const Workspace&) {
    random_fill(c, type, distribution, x[0], x[1], x[2], count);
  };
  return launcher_of(step, output_count_of, run);
}

class ExchangeLauncher final : public Launcher {
 public:
  ExchangeLauncher(const Program& program, const Step& step)
      : backend_(DeviceBackend::of(program)),
        queue_(backend_.queue),
        bucket_(bucket_of(program, step.works[0])) {}

  Index bind(const Geometry& /*geometry*/) override {
    return Communicator::is_built ? average_scratch_bytes(bucket_.type, bucket_.counts) : 0;
  }

  void run(Operands x, const Workspace& workspace) const override {
    if (backend_.link == nullptr) return run_through_host(x);
    average(backend_.context, *backend_.link, Peers::required().size(),
            {bucket_.type, bucket_.counts, x[0], x.data + 1, x.data + 1 + bucket_.counts.size()},
            workspace.scratch);
  }

 private:
  void allocate_pinned() const {
    Index total = sizeof(double);
    for (std::size_t k = 0; k < bucket_.counts.size(); ++k) total += bytes(k);
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, static_cast<std::size_t>(total), cudaHostAllocDefault),
          "cudaHostAlloc");
    pinned_.reset(memory);
    std::byte* next = static_cast<std::byte*>(memory) + sizeof(double);
    for (std::size_t k = 0; k < bucket_.counts.size(); next += bytes(k++)) arrays_.push_back(next);
  }

  /// Takes the bucket to pinned memory, through MPI, and back. It waits for the device, and so
  /// cannot be part of a graph.
  void run_through_host(Operands x) const {
    if (!pinned_) allocate_pinned();
    const std::size_t count = arrays_.size();
    copy(queue_, pinned_.get(), x.data[0], sizeof(double), cudaMemcpyDeviceToHost);
    for (std::size_t k = 0; k < count; ++k)
      copy(queue_, arrays_[k], x.data[1 + k], bytes(k), cudaMemcpyDeviceToHost);
    check(cudaStreamSynchronize(queue_.stream), "waiting for the device");
    queue_.throw_if_check_failed();
    Peers::required().average(bucket_.type, *static_cast<double*>(pinned_.get()), bucket_.counts,
                              arrays_.data(), arrays_.data());
    for (std::size_t k = 0; k < count; ++k)
      copy(queue_, x.data[1 + count + k], arrays_[k], bytes(k), cudaMemcpyHostToDevice);
  }

  struct Free {
    const Queue* queue;

    void operator()(void* memory) const {
      cudaEventSynchronize(queue->done);  // the last copies may still be reading it
      cudaFreeHost(memory);
    }
  };

  [[nodiscard]] Index bytes(std::size_t k) const {
    return bucket_.counts[k] * size_of(bucket_.type);
  }

  const DeviceBackend& backend_;
  const Queue& queue_;
  Bucket bucket_;
  mutable std::unique_ptr<void, Free> pinned_{nullptr, {&queue_}};
  mutable std::vector<std::byte*> arrays_;  // within that
};

LauncherPointer all_reduce(const Program& program, const Step& step) {
  return std::make_unique<ExchangeLauncher>(program, step);
}

constexpr Kernel entries[] = {
    {opcode<dsl::Random>, RealTypes::has, all_row_major, random},
    {opcode<dsl::AllReduce>, RealTypes::has, exchange_contract, all_reduce},
};

}  // namespace

std::span<const Kernel> sources() { return entries; }

}  // namespace etch::detail::cuda::ops
