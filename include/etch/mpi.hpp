// Data-parallel training over MPI. Link `etch::mpi`, and start the program with mpirun.
#pragma once

#include <etch/etch.hpp>
#include <memory>

namespace etch {

namespace detail {

class Ranks;

void broadcast_leaves(Ranks& ranks, LeafSpan leaves, int root);
void average_leaves(LeafSpan leaves, double weight);

/// The consecutive samples, out of `count`, that a rank takes.
std::vector<Index> shard_rows(Index count, int rank, int size);

namespace advice {
inline void all_reduce_mean_takes_only_tensors_whose_extents_are_static() {}
}  // namespace advice

/// While tracing. Without a `weight`, it is the size of `batch`.
constexpr void trace_average(LeafSpan leaves, LeafSpan weight) {
  dsl::Graph* graph = nullptr;
  if (!find_graph(leaves, graph) && !find_graph(weight, graph)) {
    advice::pass_the_transform_an_argument_that_comes_from_an_argument_of_jit();
  }
  const auto value = [graph](const LeafRef& leaf) {
    return value_of(graph, *leaf.handle, *leaf.info);
  };
  const dsl::Value share = weight.empty() ? dsl::size_or_one(graph, tag_name<Batch>.id)
                                          : dsl::cast(value(weight[0]), DType::f64);
  dsl::Vector<dsl::NodeId> tensors;
  for (const LeafRef& leaf : leaves) {
    if (!leaf.is_parameter()) continue;
    if (leaf.info->name_count > 0)
      advice::all_reduce_mean_takes_only_tensors_whose_extents_are_static();
    tensors.push(dsl::widened(value(leaf)).id);
  }
  dsl::all_reduce(share, tensors);
  const dsl::NodeId* mean = tensors.data;
  for (const LeafRef& leaf : leaves) {
    if (!leaf.is_parameter()) continue;
    const dsl::Mark mark =
        leaf.handle->current_mark();  // the same on all ranks, as their calls are
    leaf.handle->become(dsl::cast({graph, *mean++}, leaf.info->type));
    leaf.handle->mark = mark;
  }
}

template <class Tree, class... Weight>
constexpr void average(Tree& tree, const Weight&... weight) {
  static_assert(!std::is_const_v<Tree>,
                "all_reduce_mean: it assigns the tree, which must not be const");
  if constexpr (decltype(check_tree<FlawOf<Tree>>())::value) {
    const Leaves<leaf_count<Tree>> leaves(tree);
    if (__builtin_is_constant_evaluated()) {
      trace_average(leaves.all(), Leaves<sizeof...(Weight)>(weight...).all());
    } else {
      average_leaves(leaves.all(), (static_cast<double>(weight.item()) * ... * 1.0));
    }
  }
}

}  // namespace detail

namespace mpi {

/// The processes of one job. Each makes one in `main`, and all make the same calls in the same
/// order. If such a call throws on one rank, or a rank ends or an exception destroys its `World`,
/// the others throw an `Error`. It starts MPI unless that has been done.
class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  /// This process's number, from 0.
  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// Its number among those on the same machine, to choose a GPU by.
  [[nodiscard]] int local_rank() const;

  /// Gives every rank the tree that `root` has, with its run-time extents.
  template <class Tree>
  void broadcast(Tree&& tree, int root = 0) const {
    using namespace detail;
    static_assert(refers_to_writable<Tree>,
                  "broadcast: it needs the tree itself, not const and not a copy");
    if constexpr (TreeCheck<std::remove_cvref_t<Tree>>::value) {
      broadcast_leaves(*ranks_, Leaves<leaf_count<Tree>>(tree).all(), root);
    }
  }

  /// This rank's share of the samples along the first axis. Shares differ by at most one, and may
  /// be empty.
  template <Expression X>
  [[nodiscard]] detail::BatchOf<detail::TensorOf<X>> shard(const X& samples) const {
    const auto all = eval(samples);
    return detail::take_rows(all, detail::shard_rows(all.extent(0), rank(), size()));
  }

 private:
  std::unique_ptr<detail::Ranks> ranks_;
};

/// Replaces each parameter of a tree by its mean over the ranks, with the same bits on all, and
/// gives the tree back. Under `jit`, a rank weighs as much as `batch` is large in its call;
/// elsewhere all weigh the same. To the transforms the mean is a constant.
template <class Tree>
constexpr Tree all_reduce_mean(Tree&& tree) {
  detail::average(tree);
  return std::forward<Tree>(tree);
}

/// The same with a weight of your own, such as a count of tokens. A rank of weight 0 adds nothing,
/// even if its values are NaN.
template <class Tree, detail::Operand Weight>
constexpr Tree all_reduce_mean(Tree&& tree, const Weight& weight) {
  if constexpr (Expression<Weight>) {
    static_assert(Weight::rank == 0, "all_reduce_mean: the weight must be a scalar");
    detail::average(tree, eval(weight));
  } else {
    detail::average(tree, Scalar<double>(weight));
  }
  return std::forward<Tree>(tree);
}

}  // namespace mpi

}  // namespace etch
