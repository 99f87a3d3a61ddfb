#include <algorithm>
#include <etch/detail/rows.hpp>
#include <numeric>

namespace etch::detail {

void copy_rows(Handle& to, const TensorInfo& to_info, const Handle& from,
               const TensorInfo& from_info, std::span<const Index> rows) {
  to.sizes[0] = std::ssize(rows);
  for (int k = 1; k < to_info.name_count; ++k)
    to.sizes[k] = from.sizes[from_info.find(to_info.names[k]->id)];
  Index bytes = size_of(to_info.type);
  for (int axis = 1; axis < to_info.shape.rank; ++axis) {
    if (extent_at(to_info, to.sizes, axis) != extent_at(from_info, from.sizes, axis)) {
      throw Error("Batches: a tensor has `batch` in an axis other than its first");
    }
    bytes *= extent_at(to_info, to.sizes, axis);
  }
  const auto* source = static_cast<const std::byte*>(read_data(from, from_info));
  auto* next = static_cast<std::byte*>(fresh_data(to, to_info));
  for (const Index row : rows) next = std::copy_n(source + row * bytes, bytes, next);
}

std::vector<Index> sample_order(std::initializer_list<Index> counts, Index batch_size, Rng* rng) {
  if (batch_size < 1)
    throw Error("Batches: the batch size is " + std::to_string(batch_size) +
                ", but must be at least 1");
  const auto [fewest, most] = std::minmax(counts);
  if (fewest != most) {
    throw Error("Batches: one tensor has " + std::to_string(fewest) + " samples, and another " +
                std::to_string(most));
  }
  std::vector<Index> order(static_cast<std::size_t>(most));
  std::iota(order.begin(), order.end(), 0);
  if (rng == nullptr) return order;
  const Tensor dice = uniform<Tensor<double, batch>>(*rng, {batch = most});
  const std::span shares = dice.values();
  for (std::size_t k = 1; k < order.size(); ++k) {  // Fisher and Yates's shuffle
    std::swap(order[k],
              order[std::min(k, static_cast<std::size_t>(shares[k] * static_cast<double>(k + 1)))]);
  }
  return order;
}

}  // namespace etch::detail
