// A tensor's extents at run time, and the errors about them.
#include <etch/detail/expression/braces.hpp>
#include <etch/ops/extents.hpp>

#include "sizes.hpp"

namespace etch {

void Sizes::throw_conflict(const detail::NamedSize& first, const detail::NamedSize& second) {
  throw Error(std::string("sizes: ") + first.name->text + " is given as both " +
              std::to_string(first.value) + " and " + std::to_string(second.value));
}

namespace detail {
std::string type_text(const TensorInfo& info) {
  return formulas_text(info.shape, info.definitions,
                       [&](dsl::NameId id) { return info.names[info.find(id)]->text; });
}

Index extent_at(const TensorInfo& info, const Index* sizes, int axis) {
  if (!dsl::has_axis(info.shape, axis)) {
    throw Error("extent: a tensor of shape " + type_text(info) + " has no axis " +
                std::to_string(axis));
  }
  const dsl::Dim& dim = info.shape.dims[dsl::axis_of(info.shape.rank, axis)];
  const auto size_of_name = [&](dsl::NameId id) { return sizes[info.find(id)]; };
  return std::max<Index>(0, dsl::evaluate(dim, info.definitions, size_of_name, checked_product));
}

Index element_count(const TensorInfo& info, const Index* sizes) {
  Index count = 1;
  for (int axis = 0; axis < info.shape.rank; ++axis) {
    count = checked_product(count, extent_at(info, sizes, axis));
  }
  return count;
}

std::string shape_text(const TensorInfo& info, const Index* sizes) {
  Index extents[max_rank];
  for (int axis = 0; axis < info.shape.rank; ++axis) extents[axis] = extent_at(info, sizes, axis);
  return list_text({extents, static_cast<std::size_t>(info.shape.rank)});
}

Index element_offset(const TensorInfo& info, const Index* sizes, const Index* indices) {
  Index offset = 0;
  for (int axis = 0; axis < info.shape.rank; ++axis) {
    const Index extent = extent_at(info, sizes, axis);
    if (indices[axis] < 0 || indices[axis] >= extent) {
      throw Error("Tensor: index " + std::to_string(indices[axis]) + " is out of range for axis " +
                  std::to_string(axis) + " of " + shape_text(info, sizes));
    }
    offset = offset * extent + indices[axis];
  }
  return offset;
}

/// The names of both types keep their sizes if they can. Otherwise only those do that are in an
/// axis which does not change.
void rename_extents(Handle& handle, const TensorInfo& from, const TensorInfo& to) {
  dsl::Shape extents{};
  dsl::Names unchanged{};
  for (int axis = 0; axis < from.shape.rank; ++axis) {
    extents.push(dsl::fixed(extent_at(from, handle.sizes, axis)));
    if (from.shape.dims[axis] == to.shape.dims[axis])
      unchanged.add(to.shape.dims[axis], to.definitions);
  }
  for (const dsl::Names& kept : {dsl::names_of(from.shape, from.definitions), unchanged}) {
    Conversion known{};
    for (int k = 0; k < to.name_count; ++k) {
      known.solved[k] = kept.has(to.names[k]->id);
      if (known.solved[k]) known.sizes[k] = handle.sizes[from.find(to.names[k]->id)];
    }
    if (const Conversion fit = SizeSolver(to, known).solve(extents); fit.possible) {
      std::ranges::copy(fit.sizes, handle.sizes);
      return;
    }
  }
  throw Error("same_extents: the sizes differ: the tensor is " + shape_text(from, handle.sizes) +
              ", which cannot be " + type_text(to));
}

void throw_bad_size(const NamedSize& size) {
  throw Error(std::string("sizes: ") + size.name->text + " is " + std::to_string(size.value) +
              ", but a size cannot be negative");
}

void throw_missing_size(const Name& missing, const Name& unused) {
  throw Error(std::string("sizes: the tensor needs ") + missing.text + ", but was given " +
              unused.text);
}

void throw_bad_braces(const TensorInfo& info, const dsl::Shape& given, bool even) {
  const TensorInfo found{info.type, given, 0, {}};
  throw Error("Tensor: the shape is " + type_text(info) + ", but the braces hold " +
              (even ? type_text(found) : "rows of different lengths"));
}

void throw_bad_count(const char* op, const TensorInfo& info, const Index* sizes, Index count) {
  const std::string sized = info.name_count == 0 ? "" : ", here " + shape_text(info, sizes);
  throw Error(op + (": the shape is " + type_text(info)) + sized + ", but " +
              std::to_string(count) + " elements were given");
}

}  // namespace detail
}  // namespace etch
