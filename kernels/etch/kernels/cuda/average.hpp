// The weighted mean of a bucket of arrays over the ranks, which never leaves the devices.
#pragma once

#include <etch/kernels/cuda/communicator.hpp>
#include <span>

namespace etch::detail::cuda {

/// A `BadIndex` has one of these as its role, if an exchange has raised it on all ranks.
enum class ExchangeFault : std::int8_t { other_rank = -1, bad_weight = -2, lost_rank = -3 };

struct Averaged {
  DType type;  // float or double
  std::span<const Index> counts;
  const double* weight;
  std::byte* const* from;
  std::byte* const* to;
};

Index average_scratch_bytes(DType type, std::span<const Index> counts);

/// If the context's `bad_index` is raised on any rank, it is on all afterwards. So all suppress the
/// step's writes, or none does.
void average(const Context& context, Communicator& link, int ranks, const Averaged& arrays,
             std::byte* scratch);

/// Sets a flag in pinned memory of the host, once all that comes before it can be seen there.
void signal_host(const Context& context, int* flag);

}  // namespace etch::detail::cuda
