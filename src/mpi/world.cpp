#include <etch/mpi.hpp>
#include <map>
#include <numeric>

#include "ranks.hpp"

namespace etch {

mpi::World::World() : ranks_(std::make_unique<detail::Ranks>()) {}
mpi::World::~World() = default;

int mpi::World::rank() const { return ranks_->job().rank; }
int mpi::World::size() const { return ranks_->job().size; }
int mpi::World::local_rank() const { return ranks_->job().local_rank; }

namespace detail {

void broadcast_leaves(Ranks& ranks, LeafSpan leaves, int root) {
  std::uint64_t form = 0;
  for (const LeafRef& leaf : leaves) {
    form = mix(form, static_cast<Index>(leaf.info->type));
    for (int axis = 0; axis < leaf.info->shape.rank; ++axis)
      form = mix(form, leaf.info->shape.dims[axis].offset);
  }
  const bool sends = ranks.job().rank == root;
  std::vector<Handle> values;
  std::vector<void*> arrays;
  // All that can throw is done before the next round of messages, which tells the others of a
  // failure.
  Peers::report_failure_of([&] {
    arrays.reserve(leaves.size());
    for (const LeafRef& leaf : leaves) values.push_back(sends ? *leaf.handle : Handle{});
  });
  ranks.begin_broadcast(form, root);
  for (std::size_t k = 0; k < leaves.size(); ++k)
    ranks.broadcast(values[k].sizes, leaves[k].info->name_count * Index{sizeof(Index)}, root);

  Peers::report_failure_of([&] {
    for (std::size_t k = 0; k < leaves.size(); ++k) {
      const TensorInfo& info = *leaves[k].info;
      arrays.push_back(sends ? const_cast<void*>(read_data(values[k], info))
                             : fresh_data(values[k], info));
    }
  });
  ranks.begin_broadcast(form, root);
  for (std::size_t k = 0; k < leaves.size(); ++k) {
    const TensorInfo& info = *leaves[k].info;
    ranks.broadcast(arrays[k], bytes_of(values[k], info), root);
    values[k].mark = dsl::reached;  // as on the other ranks
    *leaves[k].handle = std::move(values[k]);
  }
}

void average_leaves(LeafSpan leaves, double weight) {
  struct Arrays {
    std::vector<Index> counts;
    std::vector<std::byte*> data;
  };
  std::map<DType, Arrays> by_type;
  Peers::report_failure_of([&] {
    for (const LeafRef& leaf : leaves) {
      if (!leaf.is_parameter()) continue;
      Arrays& arrays = by_type[leaf.info->type];
      arrays.counts.push_back(element_count(*leaf.info, leaf.handle->sizes));
      const dsl::Mark mark = leaf.handle->mark;  // the same on all ranks, as their calls are
      arrays.data.push_back(static_cast<std::byte*>(write_data(*leaf.handle, *leaf.info)));
      leaf.handle->mark = mark;
    }
  });
  for (const auto& [type, arrays] : by_type)
    Peers::required().average(type, weight, arrays.counts, arrays.data.data(), arrays.data.data());
}

std::vector<Index> shard_rows(Index count, int rank, int size) {
  const auto start = [&](Index k) { return count / size * k + std::min(k, count % size); };
  std::vector<Index> rows(static_cast<std::size_t>(start(rank + 1) - start(rank)));
  std::iota(rows.begin(), rows.end(), start(rank));
  return rows;
}

}  // namespace detail

}  // namespace etch
