// The recorded launches of a step, for the sets of sizes and addresses that it last had.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "../program/bindings.hpp"
#include "device.hpp"

namespace etch::detail::cuda {

struct DestroyGraph {
  std::size_t nodes = 0;

  void operator()(cudaGraphExec_t graph) const { cudaGraphExecDestroy(graph); }
};
using Graph = std::unique_ptr<CUgraphExec_st, DestroyGraph>;

/// What `launch(stream)` asks for, none of which runs. Null if that fails, as it does when another
/// thread waits for the whole device meanwhile.
Graph record(int device, const std::function<void(cudaStream_t)>& launch);

class Graphs {
 public:
  struct Entry {
    Bindings sizes;
    std::vector<std::byte*> addresses;
    Index serial;  // which no other entry of the process has
    bool has_run = false;
    Graph graph = {};
    /// For a step with an exchange: the other ranks' entries that the graph was recorded with.
    std::vector<Index> partners = {};
  };

  /// The latest entry for these sizes and addresses, or else a new one without a graph.
  Entry& find(const Bindings& sizes, const std::vector<std::byte*>& addresses);

  /// The same among those that are alike but for their partners.
  Entry& with_partners(const Entry& like, const std::vector<Index>& partners);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  void clear() { entries_.clear(); }

 private:
  Entry& to_front(std::list<Entry>::iterator found);
  Entry& add(Entry entry);

  std::list<Entry> entries_;  // the latest comes first
};

}  // namespace etch::detail::cuda
