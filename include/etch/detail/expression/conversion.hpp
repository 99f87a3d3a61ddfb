// Finds the sizes of a type's names from the extents that a tensor has.
#pragma once

#include <etch/detail/expression/tensor_info.hpp>
#include <etch/kernels/layout.hpp>

namespace etch::detail {

/// How a tensor of one shape becomes one of another, whose run-time extents may be static in it.
struct Conversion {
  bool possible;
  bool solved[max_names];  // for each name of the target: whether its size is here
  Index sizes[max_names];
};

class SizeSolver {
 public:
  /// `known` has the names whose sizes are given.
  constexpr SizeSolver(const TensorInfo& info, const Conversion& known)
      : info_(info), result_(known) {}

  /// Each other name takes the least size that gives the axes their extents. An axis whose extent
  /// is not static in `shape` is left out.
  constexpr Conversion solve(const dsl::Shape& shape) {
    for (int k = 0; k < info_.name_count; ++k) {
      if (result_.solved[k]) continue;
      Index size = -1;
      for (int axis = 0; axis < shape.rank; ++axis) {
        if (!shape.dims[axis].is_static() || unknowns(axis) != 1U << k) continue;
        const Index least = least_size(k, axis, shape.dims[axis].offset);
        size = least > size ? least : size;
      }
      if (size < 0) continue;
      result_.sizes[k] = size;
      result_.solved[k] = true;
      k = -1;  // an earlier name may now be the only unknown one of some axis
    }
    result_.possible = true;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (shape.dims[axis].is_static() &&
          (unknowns(axis) != 0 || !shape.dims[axis].is(extent(axis))))
        result_.possible = false;
    }
    return result_;
  }

 private:
  /// A bit for each name of the axis that has no size yet.
  [[nodiscard]] constexpr unsigned unknowns(int axis) const {
    dsl::Names names{};
    names.add(info_.shape.dims[axis], info_.definitions);
    unsigned bits = 0;
    for (int k = 0; k < info_.name_count; ++k) {
      if (!result_.solved[k] && names.has(info_.names[k]->id)) bits |= 1U << k;
    }
    return bits;
  }

  [[nodiscard]] constexpr Index extent(int axis) const {
    const auto size_of = [this](dsl::NameId name) { return result_.sizes[info_.find(name)]; };
    return dsl::evaluate(info_.shape.dims[axis], info_.definitions, size_of, wrapping_product);
  }

  /// It takes the extent to rise with the name.
  constexpr Index least_size(int k, int axis, Index wanted) {
    if (info_.shape.dims[axis] == dsl::named(info_.names[k]->id)) return wanted;
    const auto suffices = [&](Index size) {
      result_.sizes[k] = size;
      return extent(axis) >= wanted;
    };
    Index low = 0;
    Index high = 1;
    while (high < Index{1} << 48 && !suffices(high)) high *= 2;
    while (low < high) {
      const Index middle = low + (high - low) / 2;
      if (suffices(middle)) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  const TensorInfo& info_;
  Conversion result_;
};

constexpr Conversion conversion(const dsl::Shape& from, const TensorInfo& to) {
  if (from == to.shape) return {true, {}, {}};
  if (from.rank != to.shape.rank) return {};
  for (int axis = 0; axis < from.rank; ++axis) {
    if (!from.dims[axis].is_static() && from.dims[axis] != to.shape.dims[axis]) return {};
  }
  const Conversion result = SizeSolver(to, {}).solve(from);
  const dsl::Names kept = dsl::names_of(from, to.definitions);
  for (int k = 0; k < kept.count; ++k) {
    if (result.solved[to.find(kept.ids[k])]) return {};
  }
  return result;
}

}  // namespace etch::detail
