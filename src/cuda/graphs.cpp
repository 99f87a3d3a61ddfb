#include "graphs.hpp"

#include <algorithm>

namespace etch::detail::cuda {

/// The mode is relaxed, since a library may allocate at its first call.
Graph record(int device, const std::function<void(cudaStream_t)>& launch) {
  cudaStream_t stream = recorder_of(device);
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "cudaStreamBeginCapture");
  bool is_whole = true;
  try {
    launch(stream);
  } catch (const std::exception&) {
    is_whole = false;  // if the step is at fault, running it will say so
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  std::size_t nodes = 0;
  if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) {
    is_whole = is_whole && cudaGraphGetNodes(graph, nullptr, &nodes) == cudaSuccess;
    if (is_whole && cudaGraphInstantiate(&ready, graph) != cudaSuccess) ready = nullptr;
    cudaGraphDestroy(graph);
  }
  if (ready == nullptr) forget_last_error();
  return {ready, DestroyGraph{nodes}};
}

Graphs::Entry& Graphs::to_front(std::list<Entry>::iterator found) {
  entries_.splice(entries_.begin(), entries_, found);
  return entries_.front();
}

/// A node takes a few KiB, so only small graphs are kept in numbers.
Graphs::Entry& Graphs::add(Entry entry) {
  constexpr std::size_t least = 8;
  constexpr std::size_t most = 256;
  constexpr std::size_t most_nodes = 16384;
  const auto nodes_of = [](const Entry& each) { return each.graph.get_deleter().nodes; };
  std::size_t largest = 1;
  for (const Entry& each : entries_) largest = std::max(largest, nodes_of(each));
  while (entries_.size() >= std::clamp(most_nodes / largest, least, most)) entries_.pop_back();
  return *entries_.insert(entries_.begin(), std::move(entry));
}

Graphs::Entry& Graphs::find(const Bindings& sizes, const std::vector<std::byte*>& addresses) {
  static Index last_serial = 0;
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.addresses == addresses && entry.sizes.same_sizes(sizes);
  });
  return found != entries_.end() ? to_front(found) : add({sizes, addresses, ++last_serial});
}

Graphs::Entry& Graphs::with_partners(const Entry& like, const std::vector<Index>& partners) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.serial == like.serial && (entry.partners.empty() || entry.partners == partners);
  });
  Entry& entry =
      found != entries_.end() ? to_front(found) : add({like.sizes, like.addresses, like.serial});
  entry.partners = partners;
  return entry;
}

}  // namespace etch::detail::cuda
