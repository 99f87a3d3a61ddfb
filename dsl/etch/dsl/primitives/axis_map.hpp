// A linear map along one axis, and its transpose.
#pragma once

#include <etch/dsl/graph/primitive.hpp>
#include <etch/kernels/axis_map.hpp>

namespace etch::detail::dsl {

/// The map's sizes are left out, since they are in the nodes' shapes.
struct MappedAxis {
  Index axis;
  AxisMap map;
  Dim before = fixed(0);  // a padding mode's margin
  /// Of a resampling in two axes: the sum of the result's extents there, on which PyTorch's
  /// rounding depends.
  Dim sides = fixed(-1);

  /// The map for these sizes of its operand and its result.
  [[nodiscard]] constexpr AxisMap sized(Index from, Index to, const auto& size_of) const {
    AxisMap own = map;
    own.axis.input = from;
    own.axis.output = to;
    if (own.rule >= AxisMap::Rule::reflect) own.axis.padding = size_of(before);
    const bool small = size_of(sides) >= 0 && size_of(sides) <= 128;
    if (small) own.rounding = AxisMap::Rounding::small_image;
    // Here PyTorch goes by the ratio of the sizes, whatever the scale factor.
    if ((own.rule == AxisMap::Rule::linear && to == from) ||
        (own.rule == AxisMap::Rule::nearest && small && (to == from || to == 2 * from))) {
      own.numerator = own.denominator = 0;
    }
    return own;
  }
};

struct AxisMapping : Primitive<Kind::kernel, Derivative::linear, MappedAxis> {
  static constexpr Value batch(const Batch& b) { return batch_along_axis<MappedAxis>(b); }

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
    if (!mapped.before.is(0)) text.setting("padding", mapped.before);
    if (map.numerator > 0) text.fraction("scale", map.numerator, map.denominator);
  }
};

struct MapAxis : AxisMapping {
  static constexpr const char* name = "map_axis";

  static Misfit misfit(const Shape& operand, const Shape& result, const MappedAxis& mapped,
                       const auto& size_of) {
    const Dim& to = result.dims[mapped.axis];
    const AxisMap map = mapped.sized(size_of(operand.dims[mapped.axis]), size_of(to), size_of);
    const bool pads = map.rule >= AxisMap::Rule::reflect;
    const char* op = pads ? "pad" : map.rule >= AxisMap::Rule::nearest ? "interpolate" : "avg_pool";
    if (pads && (map.axis.padding < 0 || map.axis.output < map.axis.input + map.axis.padding))
      return {op, "a margin is negative"};
    const bool fits = map.axis.input >= map.shortest_input() &&
                      map.axis.output >= (size_of.are_all_zero(to) ? 0 : 1);
    return {fits ? nullptr : op};
  }
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<UnmapAxis>(y, k, d); }
};

struct UnmapAxis : AxisMapping {
  static constexpr const char* name = "map_axis_transposed";

  static Misfit misfit(const Shape& operand, const Shape& result, const MappedAxis& mapped,
                       const auto& size_of) {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): it maps the other way.
    return MapAxis::misfit(result, operand, mapped, size_of);
  }
  static constexpr Value transpose(Value y, int k, Value d) { return adjoint<MapAxis>(y, k, d); }
};

/// `x`, with `size` cells along the axis.
constexpr Value map_axis(Value x, const Dim& size, const MappedAxis& mapped) {
  Shape shape = x.shape();
  shape.dims[mapped.axis] = size;
  return emit<MapAxis>(x.intern(shape), mapped, x);
}

}  // namespace etch::detail::dsl
