#include "graphs.hpp"

#include <algorithm>

namespace etch::detail::cuda {

Graphs::Graph Graphs::record(int device, const std::function<void(cudaStream_t)>& launch) {
  cudaStream_t stream = recorder_of(device);
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  cudaGraph_t graph = nullptr;
  try {
    launch(stream);
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  cudaGraphExec_t ready = nullptr;
  const cudaError_t status = cudaGraphInstantiate(&ready, graph);
  cudaGraphDestroy(graph);
  check(status, "cudaGraphInstantiate");
  return Graph(ready);
}

void Graphs::run(const Queue& queue, const Bindings& sizes,
                 const std::vector<std::byte*>& addresses,
                 const std::function<void(cudaStream_t)>& launch) {
  constexpr std::size_t most = 8;
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.addresses == addresses && entry.sizes.same_sizes(sizes);
  });
  if (found == entries_.end()) {
    launch(queue.stream);
    // Most steps are always called alike, so the very first call is recorded at once. Other sizes
    // and addresses are recorded when they come again.
    Graph graph = entries_.empty() ? record(queue.device, launch) : nullptr;
    if (entries_.size() == most) entries_.pop_back();
    entries_.insert(entries_.begin(), {sizes, addresses, std::move(graph)});
    return;
  }
  std::rotate(entries_.begin(), found, found + 1);
  Graph& graph = entries_.front().graph;
  if (!graph) graph = record(queue.device, launch);
  check(cudaGraphLaunch(graph.get(), queue.stream), "cudaGraphLaunch");
}

}  // namespace etch::detail::cuda
