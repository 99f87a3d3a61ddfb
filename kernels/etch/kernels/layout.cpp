#include <algorithm>
#include <cstdlib>
#include <etch/kernels/layout.hpp>

namespace etch::detail {

AxisOrder channels_last(int rank) {
  AxisOrder order = row_major;
  std::rotate(order.begin() + 1, order.begin() + 2, order.begin() + rank);
  return order;
}

Index Layout::count() const {
  Index count = 1;
  for (const Index size : extents()) count = wrapping_product(count, size);
  return count;
}

bool Layout::is_dense(const AxisOrder& order) const {
  Layout packed = dense(order);
  packed.offset = offset;
  return coincides(packed);
}

bool Layout::is_broadcast() const {
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] != 1 && strides[axis] == 0) return true;
  }
  return false;
}

bool Layout::coincides(const Layout& other) const {
  if (offset != other.offset || !std::ranges::equal(extents(), other.extents())) return false;
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] != 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

AxisOrder Layout::order() const {
  AxisOrder order = row_major;
  const auto is_outside = [this](int a, int b) {
    return std::abs(strides[a]) > std::abs(strides[b]);
  };
  // By insertion, since `std::stable_sort` allocates.
  for (auto next = order.begin(); next != order.begin() + rank; ++next)
    std::rotate(std::upper_bound(order.begin(), next, *next, is_outside), next, next + 1);
  return order;
}

Layout Layout::dense(const AxisOrder& order) const {
  Layout result = *this;
  result.offset = 0;
  Index stride = 1;
  for (auto place = static_cast<std::size_t>(rank); place-- > 0;) {
    result.strides[order[place]] = stride;
    stride = wrapping_product(stride, sizes[order[place]]);
  }
  return result;
}

Layout Layout::broadcast_to(Layout result) const {
  result.offset = offset;
  for (int axis = 0; axis < result.rank; ++axis) {
    const int own = axis - (result.rank - rank);
    result.strides[axis] = own < 0 || sizes[own] == 1 ? 0 : strides[own];
  }
  return result;
}

/// The axes, from the innermost, fall into runs without gaps. Each run must be the product of some
/// neighbouring axes of the result. Only equality is tested, so this holds for sizes whose products
/// have wrapped around.
std::optional<Layout> Layout::reshaped_to(Layout result) const {
  result.offset = offset;
  if (result.count() == 0) return result;
  int axis = result.rank - 1;
  for (int old = rank - 1; old >= 0;) {
    Index run = 1;
    Index stride = 0;
    for (; old >= 0; --old) {
      if (sizes[old] == 1) continue;
      if (run == 1) stride = strides[old];
      if (strides[old] != wrapping_product(stride, run)) break;
      run = wrapping_product(run, sizes[old]);
    }
    for (Index covered = 1; covered != run; --axis) {
      if (axis < 0) return std::nullopt;
      result.strides[axis] = wrapping_product(stride, covered);
      covered = wrapping_product(covered, result.sizes[axis]);
    }
  }
  return result;
}

Layout Layout::striped(Index axis, Index start, Index step, const Layout& result) const {
  Layout stripe = *this;
  stripe.sizes[axis] = result.sizes[axis];
  stripe.strides[axis] = wrapping_product(step, strides[axis]);
  if (stripe.count() != 0) stripe.offset += wrapping_product(start, strides[axis]);
  return stripe;
}

AxisShape Layout::around(Index axis, const AxisOrder& order) const {
  AxisShape shape{1, sizes[axis], 1};
  Index* side = &shape.outer;
  for (const int other : std::span(order).first(static_cast<std::size_t>(rank))) {
    if (other == axis) {
      side = &shape.inner;
    } else {
      *side *= sizes[other];
    }
  }
  return shape;
}

}  // namespace etch::detail
