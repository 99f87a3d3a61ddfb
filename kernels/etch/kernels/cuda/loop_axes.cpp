#include <algorithm>
#include <cstdlib>
#include <etch/kernels/cuda/divisor.hpp>
#include <etch/kernels/cuda/loop_axes.hpp>
#include <limits>
#include <utility>

namespace etch::detail::cuda {
namespace {

Index elements_of(const LoopShape& shape, std::size_t k) {
  Index elements = 1;
  for (int a = 0; a < shape.space.rank; ++a)
    elements *= shape.list[k].strides[a] == 0 ? 1 : shape.space.sizes[a];
  return elements;
}

/// The axis along which an operand's elements are neighbours, or else the rank.
int innermost_axis(const LoopShape& shape, std::size_t k) {
  int a = 0;
  while (a < shape.space.rank && (shape.space.sizes[a] == 1 || shape.list[k].strides[a] != 1)) ++a;
  return a;
}

/// Of the largest operands, one whose innermost axis is that of the most bytes.
std::size_t find_lead(const LoopShape& shape) {
  Index bytes[max_rank + 1] = {};
  for (std::size_t k = 0; k < shape.count; ++k)
    bytes[innermost_axis(shape, k)] += elements_of(shape, k) * size_of(shape.list[k].type);
  std::size_t lead = 0;
  std::pair<Index, Index> most;
  for (std::size_t k = 0; k < shape.count; ++k) {
    const std::pair own{elements_of(shape, k), bytes[innermost_axis(shape, k)]};
    if (own < most) continue;
    most = own;
    lead = k;
  }
  return lead;
}

/// A row of more than 2^31 elements keeps two axes, so that each can count in 32 bits.
bool continues(const LoopAxis& inner, const LoopAxis& outer, std::size_t operands) {
  if (inner.is_reduced != outer.is_reduced) return false;
  if (inner.is_reduced && inner.size * outer.size >= position_limit) return false;
  return std::equal(inner.strides, inner.strides + operands, outer.strides,
                    [&](Index own, Index next) { return next == own * inner.size; });
}

}  // namespace

LoopAxes::LoopAxes(const LoopShape& shape) : lead(find_lead(shape)) {
  const auto distance = [this](const LoopAxis& axis) {
    const Index stride = std::abs(axis.strides[lead]);
    return stride == 0 ? std::numeric_limits<Index>::max() : stride;
  };
  for (int a = shape.space.rank - 1; a >= 0; --a) {
    if (shape.space.sizes[a] == 1) continue;
    LoopAxis& axis = list[rank++];
    axis.size = shape.space.sizes[a];
    axis.is_reduced = (shape.space.reduced_axes >> a & 1U) != 0;
    for (std::size_t k = 0; k < shape.count; ++k) axis.strides[k] = shape.list[k].strides[a];
    // By insertion, since `std::stable_sort` allocates.
    std::rotate(std::ranges::upper_bound(list, &axis, distance(axis), {}, distance), &axis,
                &axis + 1);
  }
  int last = 0;
  for (int a = 1; a < rank; ++a) {
    if (continues(list[last], list[a], shape.count)) {
      list[last].size *= list[a].size;
    } else {
      list[++last] = list[a];
    }
  }
  rank = last + 1;
}

}  // namespace etch::detail::cuda
