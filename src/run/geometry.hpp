// The geometry that each kind of work gives its kernel, on any back end.
#pragma once

#include <etch/kernels/loop_shape.hpp>
#include <etch/kernels/matmul_shape.hpp>
#include <etch/kernels/placed_slice.hpp>
#include <etch/kernels/quantized.hpp>
#include <etch/kernels/sorting.hpp>

#include "../program/program.hpp"

namespace etch::detail {

/// What is known once a call's sizes are.
struct Geometry {
  const Program& program;
  const Bindings& bindings;
  const std::vector<Layout>& layouts;  // of each array
  int threads;

  [[nodiscard]] Layout sizes(dsl::NodeId node) const {
    return sizes_layout(program.shape(node), bindings);
  }
  [[nodiscard]] Layout in_space(const Work& loop, std::size_t k) const {
    return program.in_space(loop, k, bindings, layouts);
  }
};

/// A work's window with its sizes. `image` and `positions` are as in `dsl::Windowed`.
Window sized_window(const Geometry& geometry, const Work& work, int image, int positions);

template <class Op>
Window window_of(const Geometry& geometry, const Work& work) {
  return sized_window(geometry, work, Op::image, Op::positions);
}

/// It throws if a window has more cells than a `Choice` can count.
Window max_pool_window_of(const Geometry& geometry, const Work& work);

MatmulShape matmul_shape_of(const Geometry& geometry, const Work& work);
MatmulShape matmul_shape_of(const Layout& a, const Layout& b, const Layout& result);

/// The operand and the result are dense in one order, whichever that is.
MappedLines mapped_lines_of(const Geometry& geometry, const Work& work);

/// The contract that goes with that.
inline Contract map_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {.first = {Order::dense}, .results = Order::dense};
}

/// The first operand, around the axis in the parameters.
template <class Op>
AxisShape lines_of(const Geometry& geometry, const Work& work) {
  const auto parameters = geometry.program.parameters<Op>(work);
  if constexpr (requires { parameters.axis; }) {
    return geometry.layouts[work.inputs[0]].around(parameters.axis);
  } else {
    return geometry.layouts[work.inputs[0]].around(parameters);
  }
}

SortShape sort_shape_of(const Geometry& geometry, const Work& work);

/// Of a gather, a row lookup, or the transpose of either.
Lookup lookup_of(const Geometry& geometry, const Work& work);

/// Of the primitives in weighted_rows.hpp.
TappedRows tapped_rows_of(const Geometry& geometry, const Work& work);

/// Of `narrow` or `update_slice`.
PlacedSlice placed_slice_of(const Geometry& geometry, const Work& work);

QuantizedUse quantized_use_of(const Geometry& geometry, const Work& work);

Index output_count_of(const Geometry& geometry, const Work& work);

struct IndexCheck {
  Index count;
  Index limit;
  dsl::IndexRole role;
};

IndexCheck index_check_of(const Geometry& geometry, const Work& work);

[[noreturn]] void throw_bad_index(Index index, Index limit, dsl::IndexRole role);

/// A fused group or a copy.
LoopShape loop_shape_of(const Geometry& geometry, const Work& work);

/// The same as an epilogue: the last axis is the columns of a matrix, and the others its rows.
LoopShape epilogue_shape_of(const Geometry& geometry, const Work& work, const MatrixAxes& axes);

/// A concatenation or a padding: zeros, and then a copy of each input to its stripe of the output.
struct Stripes {
  struct Part {
    LoopShape copy;
    Index offset = 0;  // in bytes
  };

  Index zeroed_bytes = 0;
  Part parts[2];
};

Stripes stripes_of(const Geometry& geometry, const Work& work);

/// The contract that goes with `Stripes`.
inline Contract any_strides(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {{Order::any}, {Order::any}, Order::any};
}

}  // namespace etch::detail
