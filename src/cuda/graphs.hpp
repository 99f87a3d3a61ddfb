// The recorded launches of a step, for the few sets of sizes and addresses that it last had.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "../program/bindings.hpp"
#include "device.hpp"

namespace etch::detail::cuda {

class Graphs {
 public:
  /// Has the queue do what `launch(stream)` asks for. It is replayed if these sizes and addresses
  /// have been seen before. The first time, libraries may still allocate, so it runs directly.
  void run(const Queue& queue, const Bindings& sizes, const std::vector<std::byte*>& addresses,
           const std::function<void(cudaStream_t)>& launch);

  void clear() { entries_.clear(); }

 private:
  struct Destroy {
    void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
  };
  using Graph = std::unique_ptr<CUgraphExec_st, Destroy>;

  struct Entry {
    Bindings sizes;
    std::vector<std::byte*> addresses;
    Graph graph;
  };

  static Graph record(int device, const std::function<void(cudaStream_t)>& launch);

  std::vector<Entry> entries_;  // the latest comes first
};

}  // namespace etch::detail::cuda
