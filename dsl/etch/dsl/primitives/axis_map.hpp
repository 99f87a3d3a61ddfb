// A linear map along one axis, and its transpose.
#pragma once

#include <etch/dsl/graph.hpp>
#include <etch/kernels/axis_map.hpp>

namespace etch::detail::dsl {

/// The attribute of both primitives. The map's sizes are in the nodes' shapes.
struct MappedAxis {
  int axis;
  AxisMap map;
};

constexpr MappedAxis read_axis_map(const Index* words, Index attribute) {
  const Index* item = words + attribute + 1;
  const WindowAxis window{
      .kernel = item[2], .stride = item[3], .padding = item[4], .adaptive = item[5] != 0};
  return {static_cast<int>(item[0]),
          {static_cast<AxisMap::Rule>(item[1]), window, item[6], item[7],
           static_cast<AxisMap::Rounding>(item[8])}};
}

/// `x`, with `size` cells along `axis`.
constexpr Value map_axis(Value x, int axis, const Dim& size, const AxisMap& map) {
  const Index items[] = {axis,
                         static_cast<Index>(map.rule),
                         map.axis.kernel,
                         map.axis.stride,
                         map.axis.padding,
                         map.axis.adaptive ? 1 : 0,
                         map.numerator,
                         map.denominator,
                         static_cast<Index>(map.rounding)};
  Shape shape = x.shape();
  shape.dims[axis] = size;
  const ListId attribute = x.graph->pool.intern(items, 9);
  return emit(opcode<MapAxis>, x.intern(shape), attribute, x);
}

struct MapAxis : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "map_axis";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<UnmapAxis>, y.operand(0).shape_id(), y.attribute(), d);
  }
};

struct UnmapAxis : Primitive<Kind::kernel, Derivative::linear> {
  static constexpr const char* name = "map_axis_transposed";
  static constexpr Value transpose(Value y, int /*k*/, Value d) {
    return emit(opcode<MapAxis>, y.operand(0).shape_id(), y.attribute(), d);
  }
};

}  // namespace etch::detail::dsl
