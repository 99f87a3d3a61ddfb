#include "view.hpp"

#include <algorithm>
#include <etch/dsl/rules.hpp>

namespace etch::detail {
namespace {

/// The operand's axes, from the innermost, fall into runs without gaps. Each run must be the
/// product of some neighbouring axes of the result. Only equality is tested, so this holds for
/// nominal sizes that have wrapped around.
std::optional<View> reshape_view(const View& from, View to) {
  to.offset = from.offset;
  if (to.count() == 0) return to;
  int axis = to.rank - 1;
  for (int old = from.rank - 1; old >= 0;) {
    Index run = 1;
    Index stride = 0;
    for (; old >= 0; --old) {
      if (from.sizes[old] == 1) continue;
      if (run == 1) stride = from.strides[old];
      if (from.strides[old] != wrapping_product(stride, run)) break;
      run = wrapping_product(run, from.sizes[old]);
    }
    for (Index covered = 1; covered != run; --axis) {
      if (axis < 0) return std::nullopt;
      to.strides[axis] = wrapping_product(stride, covered);
      covered = wrapping_product(covered, to.sizes[axis]);
    }
  }
  return to;
}

}  // namespace

AxisOrder channels_last(int rank) {
  AxisOrder order = row_major;
  std::rotate(order.begin() + 1, order.begin() + 2, order.begin() + rank);
  return order;
}

Index View::count() const {
  Index count = 1;
  for (const Index size : extents()) count = wrapping_product(count, size);
  return count;
}

bool View::is_dense(const AxisOrder& order) const {
  View dense = dense_view(*this, order);
  dense.offset = offset;
  return coincides(dense);
}

bool View::is_broadcast() const {
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] != 1 && strides[axis] == 0) return true;
  }
  return false;
}

bool View::coincides(const View& other) const {
  if (offset != other.offset || !std::ranges::equal(extents(), other.extents())) return false;
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] != 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

AxisOrder View::order() const {
  AxisOrder order = row_major;
  std::stable_sort(order.begin(), order.begin() + rank,
                   [this](int a, int b) { return std::abs(strides[a]) > std::abs(strides[b]); });
  return order;
}

View sizes_view(const dsl::Shape& shape, const Bindings& bindings) {
  View view{shape.rank};
  for (int axis = 0; axis < shape.rank; ++axis) view.sizes[axis] = bindings(shape.dims[axis]);
  return view;
}

View dense_view(View sizes, const AxisOrder& order) {
  sizes.offset = 0;
  Index stride = 1;
  for (auto place = static_cast<std::size_t>(sizes.rank); place-- > 0;) {
    sizes.strides[order[place]] = stride;
    stride = wrapping_product(stride, sizes.sizes[order[place]]);
  }
  return sizes;
}

View broadcast_view(const View& view, View space) {
  space.offset = view.offset;
  for (int axis = 0; axis < space.rank; ++axis) {
    const int own = axis - (space.rank - view.rank);
    space.strides[axis] = own < 0 || view.sizes[own] == 1 ? 0 : view.strides[own];
  }
  return space;
}

View stripe_view(const View& view, int axis, Index start, Index step, const View& sizes) {
  View stripe = view;
  stripe.sizes[axis] = sizes.sizes[axis];
  stripe.strides[axis] = wrapping_product(step, view.strides[axis]);
  if (stripe.count() != 0) stripe.offset += wrapping_product(start, view.strides[axis]);
  return stripe;
}

std::optional<View> apply_view(dsl::PlanView plan, const dsl::Node& node, const View& operand,
                               const Bindings& bindings) {
  View view = sizes_view(plan.shape(node.shape), bindings);
  if (node.op == dsl::opcode<dsl::Broadcast>) return broadcast_view(operand, view);
  if (node.op == dsl::opcode<dsl::Reshape>) return reshape_view(operand, view);
  if (node.op == dsl::opcode<dsl::Slice>) {
    const dsl::Stripe stripe = dsl::read_stripe(plan.words, node.attribute);
    return stripe_view(operand, stripe.axis, bindings(stripe.start), stripe.step, view);
  }
  view.offset = operand.offset;
  for (int axis = 0; axis < view.rank; ++axis) {
    view.strides[axis] = operand.strides[dsl::source_axis(node.attribute, axis)];
  }
  return view;
}

AxisShape around(const View& view, int axis, const AxisOrder& order) {
  AxisShape shape{1, view.sizes[axis], 1};
  Index* side = &shape.outer;
  for (const int other : std::span(order).first(static_cast<std::size_t>(view.rank))) {
    if (other == axis) {
      side = &shape.inner;
    } else {
      *side *= view.sizes[other];
    }
  }
  return shape;
}

std::optional<View> as_matrices(const View& view, const AxisOrder& order) {
  const auto last = static_cast<std::size_t>(view.rank) - 1;
  View stack{3, view.offset, {1, 1, view.sizes[order[last]]}, {0, 0, view.strides[order[last]]}};
  for (std::size_t place = last; place-- > 0;) {
    const int axis = order[place];
    const int own = place == 0 ? 0 : 1;
    if (view.sizes[axis] == 1) continue;
    if (stack.sizes[own] == 1) stack.strides[own] = view.strides[axis];
    const bool joins = view.strides[axis] == wrapping_product(stack.strides[own], stack.sizes[own]);
    if (!joins && view.count() != 0) return std::nullopt;
    stack.sizes[own] = wrapping_product(stack.sizes[own], view.sizes[axis]);
  }
  return stack;
}

}  // namespace etch::detail
