// Launches a step with exchanges as one graph on each rank, over NCCL.
//
// NCCL asks that all ranks record such a graph together, and later launch just those graphs
// together. So the processes first agree through MPI, which waits for no device.
#pragma once

#include <etch/kernels/cuda/communicator.hpp>

#include "../run/exchange.hpp"
#include "../run/execution.hpp"
#include "backend.hpp"
#include "graphs.hpp"

namespace etch::detail::cuda {

class Team {
 public:
  /// Whether this process may use NCCL.
  static bool is_possible();

  Team(Execution& execution, DeviceBackend& backend);

  /// Says whether it has launched the step. If not, no rank has, and their exchanges go through the
  /// host. Throws on all ranks if one has an index out of range.
  bool run(Graphs& graphs, const Bindings& sizes);

 private:
  bool agree_and_run(Graphs& graphs, const Bindings& sizes);
  [[nodiscard]] bool all(bool own) const;
  Communicator* link_for(const std::vector<Index>& devices);
  Graph record_step();
  void throw_if_link_broke();
  void report_checks();
  void wait_for_step();

  Execution& execution_;
  DeviceBackend& backend_;
  const Queue& queue_;
  std::uint64_t form_ = 0;                 // a hash of what travels
  std::optional<std::size_t> last_check_;  // before the first exchange
  Communicator* link_ = nullptr;
};

}  // namespace etch::detail::cuda
