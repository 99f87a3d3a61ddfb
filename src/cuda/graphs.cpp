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
  if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) {
    if (is_whole && cudaGraphInstantiate(&ready, graph) != cudaSuccess) ready = nullptr;
    cudaGraphDestroy(graph);
  }
  if (ready == nullptr) forget_last_error();
  return Graph(ready);
}

Graphs::Entry& Graphs::to_front(std::vector<Entry>::iterator found) {
  std::rotate(entries_.begin(), found, found + 1);
  return entries_.front();
}

Graphs::Entry& Graphs::add(Entry entry) {
  constexpr std::size_t most = 8;
  if (entries_.size() == most) entries_.pop_back();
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
