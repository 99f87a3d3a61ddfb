#include <etch/mpi.hpp>
#include <numeric>

#include "ranks.hpp"

namespace etch {

mpi::World::World() : ranks_(std::make_unique<detail::Ranks>()) {}
mpi::World::~World() = default;

int mpi::World::rank() const { return ranks_->rank; }
int mpi::World::size() const { return ranks_->size; }
int mpi::World::local_rank() const { return ranks_->local_rank; }

namespace detail {

void broadcast_leaves(Ranks& ranks, LeafSpan leaves, int root) {
  std::uint64_t form = 0;
  for (const LeafRef& leaf : leaves) {
    form = mix(form, static_cast<Index>(leaf.info->type));
    for (int axis = 0; axis < leaf.info->shape.rank; ++axis)
      form = mix(form, leaf.info->shape.dims[axis].offset);
  }
  ranks.begin_broadcast(form, root);
  for (const LeafRef& leaf : leaves) {
    const TensorInfo& info = *leaf.info;
    const bool sends = ranks.rank == root;
    Handle value = sends ? *leaf.handle : Handle{};
    ranks.broadcast(value.sizes, info.name_count * Index{sizeof(Index)}, root);
    ranks.broadcast(sends ? const_cast<void*>(read_data(value, info)) : fresh_data(value, info),
                    element_count(info, value.sizes) * size_of(info.type), root);
    *leaf.handle = std::move(value);
  }
}

void average_leaves(LeafSpan leaves, double weight) {
  for (const DType type : {DType::f32, DType::f64}) {
    std::vector<Index> counts;
    std::vector<std::byte*> arrays;
    for (const LeafRef& leaf : leaves) {
      if (!leaf.is_parameter() || leaf.info->type != type) continue;
      counts.push_back(element_count(*leaf.info, leaf.handle->sizes));
      arrays.push_back(static_cast<std::byte*>(write_data(*leaf.handle, *leaf.info)));
    }
    if (!counts.empty())
      Peers::required().average(type, weight, counts, arrays.data(), arrays.data());
  }
}

std::vector<Index> shard_rows(Index count, int rank, int size) {
  const auto start = [&](Index k) { return count / size * k + std::min(k, count % size); };
  std::vector<Index> rows(static_cast<std::size_t>(start(rank + 1) - start(rank)));
  std::iota(rows.begin(), rows.end(), start(rank));
  return rows;
}

}  // namespace detail

}  // namespace etch
