// A linear map along one axis, and its transpose.
#pragma once

#include <etch/dsl/graph/primitive.hpp>
#include <etch/kernels/axis_map.hpp>

namespace etch::detail::dsl {

/// The map's sizes are left out, since they are in the nodes' shapes.
struct MappedAxis {
  Index axis;
  AxisMap map;
};

struct AxisMapping : Primitive<Kind::kernel, Derivative::linear, MappedAxis> {
  static void describe(auto& text, const MappedAxis& mapped) {
    constexpr const char* rules[] = {"average",       "padded_average", "nearest",
                                     "nearest_exact", "linear",         "linear_aligned",
                                     "reflect",       "replicate",      "circular"};
    const AxisMap& map = mapped.map;
    text.word(map.axis.adaptive ? "adaptive_average" : rules[static_cast<int>(map.rule)]);
    text.setting("axis", mapped.axis);
    if (map.axis.kernel > 1) text.setting("kernel", map.axis.kernel);
    if (map.axis.stride > 1) text.setting("stride", map.axis.stride);
    if (map.axis.padding > 0) text.setting("padding", map.axis.padding);
    if (map.numerator > 0) text.fraction("scale", map.numerator, map.denominator);
  }
};

struct MapAxis : AxisMapping {
  static constexpr const char* name = "map_axis";
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<UnmapAxis>(y, k, d); }
};

struct UnmapAxis : AxisMapping {
  static constexpr const char* name = "map_axis_transposed";
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<MapAxis>(y, k, d); }
};

/// `x`, with `size` cells along `axis`.
constexpr Value map_axis(Value x, int axis, const Dim& size, const AxisMap& map) {
  Shape shape = x.shape();
  shape.dims[axis] = size;
  return emit<MapAxis>(x.intern(shape), {axis, map}, x);
}

}  // namespace etch::detail::dsl
