#include "branches.hpp"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>

namespace etch::detail::cuda {
namespace {

struct Recorded {
  std::vector<Range> reads;
  std::vector<Range> writes;
  bool is_check = false;
  boost::dynamic_bitset<> ancestors;
  std::vector<cudaGraphNode_t> ends;  // the nodes that its work ends with
};

Recorded footprint_of(const Execution& execution, std::size_t s) {
  const Program& program = execution.program();
  const Step& step = program.steps[s];
  Recorded own{{},
               {execution.scratch_of(s)},
               step.works[0].contract.may_fail,
               boost::dynamic_bitset<>(program.steps.size()),
               {}};
  for (const Work& work : step.works) {
    for (std::size_t k = 0; k < work.operand_count(); ++k) {
      (k < work.inputs.size() ? own.reads : own.writes)
          .push_back(execution.memory_of(program.arrays[work.operand(k)].buffer));
    }
  }
  return own;
}

bool overlap(const std::vector<Range>& some, const std::vector<Range>& others) {
  return std::ranges::any_of(some, [&](const Range& one) {
    return std::ranges::any_of(others, [&](const Range& other) { return one.overlaps(other); });
  });
}

bool conflict(const Recorded& a, const Recorded& b) {
  return (a.is_check && b.is_check) || overlap(a.writes, b.reads) || overlap(a.reads, b.writes) ||
         overlap(a.writes, b.writes);
}

void wait_for(cudaStream_t stream, std::vector<cudaGraphNode_t> nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  check(cudaStreamUpdateCaptureDependencies(stream, nodes.data(), nullptr, nodes.size(),
                                            cudaStreamSetCaptureDependencies),
        "cudaStreamUpdateCaptureDependencies");
}

std::vector<cudaGraphNode_t> last_nodes(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const cudaGraphNode_t* nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges, &count),
        "cudaStreamGetCaptureInfo");
  if (status != cudaStreamCaptureStatusActive) fail("recording a graph", "it was interrupted");
  return {nodes, nodes + count};
}

}  // namespace

void record_branches(const Execution& execution, cudaStream_t stream,
                     const std::function<void(std::size_t step)>& launch) {
  const std::vector<Step>& steps = execution.program().steps;
  std::vector<Recorded> recorded(steps.size());
  for (std::size_t s = execution.frozen_steps(); s < steps.size(); ++s) {
    Recorded& own = recorded[s] = footprint_of(execution, s);
    std::vector<cudaGraphNode_t> awaited;
    // From the latest, so that no edge repeats a path.
    for (std::size_t earlier = s; earlier-- > execution.frozen_steps();) {
      const Recorded& other = recorded[earlier];
      if (own.ancestors[earlier]) continue;
      if (!std::ranges::binary_search(steps[s].after, earlier) && !conflict(other, own)) continue;
      own.ancestors |= other.ancestors;
      own.ancestors.set(earlier);
      awaited.insert(awaited.end(), other.ends.begin(), other.ends.end());
    }
    wait_for(stream, std::move(awaited));
    launch(s);
    own.ends = last_nodes(stream);
  }
}

}  // namespace etch::detail::cuda
