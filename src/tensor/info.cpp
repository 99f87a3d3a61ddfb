// A tensor's extents at run time, and the errors about them.
#include <etch/detail/expression/braces.hpp>

#include "sizes.hpp"

namespace etch {

void Sizes::throw_conflict(const detail::NamedSize& first, const detail::NamedSize& second) {
  throw Error(std::string("sizes: ") + first.name->text + " is given as both " +
              std::to_string(first.value) + " and " + std::to_string(second.value));
}

namespace detail {
std::string type_text(const TensorInfo& info) {
  std::string text = "[";
  for (int axis = 0; axis < info.shape.rank; ++axis) {
    const dsl::Dim& dim = info.shape.dims[axis];
    if (axis > 0) text += ", ";
    if (dim.scale > 1) text += std::to_string(dim.scale) + " * ";
    for (int k = 0; dim.name(k) != 0; ++k) {
      text += (k > 0 ? " * " : "") + std::string(info.names[info.find(dim.name(k))]->text);
    }
    if (dim.is_static()) text += std::to_string(dim.offset);
    if (!dim.is_static() && dim.offset != 0) {
      text += (dim.offset < 0 ? " - " : " + ") + std::to_string(std::abs(dim.offset));
    }
  }
  return text + "]";
}

Index extent_at(const TensorInfo& info, const Index* sizes, int axis) {
  if (!dsl::has_axis(info.shape, axis)) {
    throw Error("extent: a tensor of shape " + type_text(info) + " has no axis " +
                std::to_string(axis));
  }
  const dsl::Dim& dim = info.shape.dims[dsl::axis_of(info.shape.rank, axis)];
  return std::max<Index>(0,
                         evaluate_dim(dim, [&](dsl::NameId id) { return sizes[info.find(id)]; }));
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
