#include "geometry.hpp"

#include <algorithm>

namespace etch::detail {
namespace {

using dsl::opcode;
using Role = LoopOperand::Role;

LoopSpace space_of(const Layout& layout, dsl::AxisSet reduced_axes = 0) {
  LoopSpace space{layout.rank, {}, reduced_axes};
  std::ranges::copy(layout.sizes, space.sizes);
  return space;
}

LoopOperand operand_of(Role role, DType type, const Layout& layout,
                       Reducer reducer = Reducer::none) {
  LoopOperand operand{role, type, reducer};
  std::ranges::copy(layout.strides, operand.strides);
  return operand;
}

/// A loop whose operands' axes have been changed by `arrange`.
template <class Arrange>
LoopShape arranged_loop(const Geometry& geometry, const Work& work, dsl::AxisSet reduced_axes,
                        const Arrange& arrange) {
  const Program& program = geometry.program;
  LoopShape shape;
  for (std::size_t k = 0; k < work.operand_count(); ++k) {
    const Layout layout = arrange(geometry.in_space(work, k));
    const dsl::Node& node = program.node_of(work.operand(k));
    const Role role = k >= work.inputs.size()       ? Role::output
                      : program.is_uniform(work, k) ? Role::uniform
                                                    : Role::input;
    const bool reduced = role == Role::output && program.is_reduced(work, work.operand(k));
    shape.space = space_of(layout, reduced_axes);
    shape.add(
        operand_of(role, node.type, layout, reduced ? dsl::rules[node.op].reducer : Reducer::none));
  }
  return shape;
}

}  // namespace

Window sized_window(const Geometry& geometry, const Work& work, int image, int positions) {
  const dsl::Node& node = geometry.program.node(work.node);
  const auto sizes = [&](int k) {
    return geometry.sizes(k == dsl::the_result ? work.node : node.operands[k]);
  };
  const Layout input = sizes(image);
  const Layout output = sizes(positions);
  auto window = dsl::load_parameters<Window>(geometry.program.plan.words, node.attribute);
  window.batch = input.sizes[0];
  window.channels = input.sizes[1];
  window.filters = output.sizes[1];
  if (window.groups == dsl::runtime_groups) {
    const int weight = image != 1 && positions != 1 ? 1 : dsl::the_result;
    window.groups =
        std::max<Index>(window.channels / std::max<Index>(sizes(weight).sizes[1], 1), 1);
  }
  for (int a = 2; a < input.rank; ++a) {
    WindowAxis& axis = window.axes[window_axes - input.rank + a];
    axis.input = input.sizes[a];
    axis.output = output.sizes[a];
    if (axis.adaptive) axis.kernel = std::min(axis.input, ceil_div(axis.input, axis.output) + 1);
  }
  return window;
}

Window max_pool_window_of(const Geometry& geometry, const Work& work) {
  const Window window = window_of<dsl::MaxPool>(geometry, work);
  if (window.taps() > std::numeric_limits<Choice>::max()) {
    throw Error("max_pool: a window of " + std::to_string(window.taps()) +
                " cells passes the limit of 2^31 - 1; use amax");
  }
  return window;
}

MatmulShape matmul_shape_of(const Geometry& geometry, const Work& work) {
  return matmul_shape_of(geometry.layouts[work.inputs[0]], geometry.layouts[work.inputs[1]],
                         geometry.layouts[work.outputs[0]]);
}

MatmulShape matmul_shape_of(const Layout& a, const Layout& b, const Layout& result) {
  const int batch_rank = result.rank - 2;
  const auto describe = [&](const Layout& layout) {
    const Layout stretched = layout.broadcast_to(result);
    MatmulShape::Operand operand{layout.strides[layout.rank - 2], layout.strides[layout.rank - 1]};
    std::copy_n(stretched.strides, batch_rank, operand.batch);
    return operand;
  };
  MatmulShape shape{.rows = result.sizes[batch_rank],
                    .depth = a.sizes[a.rank - 1],
                    .columns = result.sizes[batch_rank + 1],
                    .batch_rank = batch_rank,
                    .a = describe(a),
                    .b = describe(b)};
  std::copy_n(result.sizes, batch_rank, shape.batch);
  return shape;
}

MappedLines mapped_lines_of(const Geometry& geometry, const Work& work) {
  const Program& program = geometry.program;
  const dsl::Node& node = program.node(work.node);
  const dsl::MappedAxis mapped = program.parameters<dsl::AxisMapping>(work);
  const Layout& result = geometry.layouts[work.outputs[0]];
  const AxisShape shape = result.around(mapped.axis, program.buffer_of(work.outputs[0]).order);
  const bool transposed = node.op == opcode<dsl::UnmapAxis>;
  const Index read = geometry.layouts[work.inputs[0]].sizes[mapped.axis];
  const AxisMap map = transposed ? mapped.sized(shape.size, read, geometry.bindings)
                                 : mapped.sized(read, shape.size, geometry.bindings);
  return {map, transposed, shape.outer, shape.inner};
}

SortShape sort_shape_of(const Geometry& geometry, const Work& work) {
  const dsl::SortOrder order = geometry.program.parameters<dsl::Argsort>(work);
  return {lines_of<dsl::Argsort>(geometry, work), geometry.sizes(work.node).sizes[order.axis],
          order.descending};
}

Lookup lookup_of(const Geometry& geometry, const Work& work) {
  const dsl::Opcode op = geometry.program.node(work.node).op;
  const bool reads = op == opcode<dsl::Gather> || op == opcode<dsl::TakeRows>;
  const Layout& table = geometry.layouts[reads ? work.inputs[0] : work.outputs[0]];
  const Layout& indices = geometry.layouts[work.inputs[1]];
  if (op == opcode<dsl::TakeRows> || op == opcode<dsl::AddRows>)
    return {{1, table.sizes[0], 1}, indices.count(), table.sizes[1]};
  const int axis = geometry.program.parameters<dsl::Gather>(work);
  return {table.around(axis), indices.sizes[axis], 1};
}

TappedRows tapped_rows_of(const Geometry& geometry, const Work& work) {
  const Layout& indices = geometry.layouts[work.inputs[1]];
  const bool spreads = geometry.program.node(work.node).op == opcode<dsl::SpreadRows>;
  const Layout& table = geometry.layouts[spreads ? work.outputs[0] : work.inputs[0]];
  return {indices.sizes[0], indices.sizes[1], indices.sizes[2], table.sizes[0], table.sizes[1]};
}

PlacedSlice placed_slice_of(const Geometry& geometry, const Work& work) {
  const dsl::Node& node = geometry.program.node(work.node);
  const int axis = geometry.program.parameters<dsl::TakeSlice>(work);
  const ArrayId part = node.op == opcode<dsl::TakeSlice> ? work.outputs[0] : work.inputs[1];
  const AxisShape whole = geometry.layouts[work.inputs[0]].around(axis);
  return {whole.outer, whole.size, geometry.layouts[part].sizes[axis],
          whole.inner * size_of(node.type)};
}

QuantizedUse quantized_use_of(const Geometry& geometry, const Work& work) {
  const bool multiplies = geometry.program.node(work.node).op == opcode<dsl::QuantizedLinear>;
  const ArrayId matrix = work.inputs[multiplies ? 1 : 0];
  const Layout& sizes = geometry.layouts[matrix];
  const Layout& result = geometry.layouts[work.outputs[0]];
  return {{geometry.program.node_of(matrix).type, sizes.sizes[0], sizes.sizes[1]},
          result.around(result.rank - 1).outer};
}

Index output_count_of(const Geometry& geometry, const Work& work) {
  return geometry.layouts[work.outputs[0]].count();
}

IndexCheck index_check_of(const Geometry& geometry, const Work& work) {
  const auto [limit, role] = geometry.program.parameters<dsl::CheckIndex>(work);
  return {output_count_of(geometry, work), geometry.bindings(limit), role};
}

void throw_bad_index(Index index, Index limit, dsl::IndexRole role) {
  const std::string fault = std::to_string(index) + " is out of range for ";
  const std::string size = std::to_string(limit);
  switch (role) {
    case dsl::IndexRole::class_label:
      throw Error("cross_entropy: label " + fault + size + " classes");
    case dsl::IndexRole::embedding: throw Error("embedding: index " + fault + size + " rows");
    case dsl::IndexRole::one_hot: throw Error("one_hot: label " + fault + size + " classes");
    case dsl::IndexRole::nll_label: throw Error("nll_loss: label " + fault + size + " classes");
    case dsl::IndexRole::divisor:
      throw Error("floor_divide or remainder: an integer is divided by 0");
    case dsl::IndexRole::distribution:
      throw Error(
          "multinomial: a weight is negative or not finite, or too few of them are above 0");
    case dsl::IndexRole::index_select:
      throw Error("index_select: index " + fault + "an axis of size " + size);
    case dsl::IndexRole::scatter:
      throw Error("scatter: index " + fault + "an axis of size " + size);
    case dsl::IndexRole::slice_start:
      throw Error("narrow or update_slice: the start is " + std::to_string(index) +
                  ", but must be from 0 to " + std::to_string(limit - 1));
    case dsl::IndexRole::cache_position:
      throw Error(std::string("attend: ") + (index < 0 ? "" : "the cache is full: ") +
                  "filled is " + std::to_string(index) +
                  ", but for these tokens to fit it must be from 0 to " +
                  std::to_string(limit - 1));
    case dsl::IndexRole::gather: break;
  }
  throw Error("gather: index " + fault + "an axis of size " + size);
}

LoopShape loop_shape_of(const Geometry& geometry, const Work& work) {
  if (const DType type = geometry.program.node_of(work.outputs[0]).type; is_quantized(type)) {
    // A copy of the bytes of a matrix, or of the one zero that stands for them all.
    const Layout& from = geometry.layouts[work.inputs[0]];
    return {{1, {array_bytes(type, from.extents())}},
            2,
            {{Role::input,
              DType::u8,
              Reducer::none,
              {from.strides[1] == 0 && from.strides[0] == 0 ? 0 : 1}},
             {Role::output, DType::u8, Reducer::none, {1}}}};
  }
  return arranged_loop(geometry, work, work.reduced_axes,
                       [](const Layout& layout) { return layout; });
}

LoopShape epilogue_shape_of(const Geometry& geometry, const Work& work, const MatrixAxes& axes) {
  const dsl::AxisSet rows = work.reduced_axes == 0 ? 0 : (1U << axes.rows) - 1;
  return arranged_loop(geometry, work, rows, [&](const Layout& layout) {
    return as_matrix(layout, axes).value_or(Layout{});
  });
}

Stripes stripes_of(const Geometry& geometry, const Work& work) {
  const dsl::Node& node = geometry.program.node(work.node);
  const Layout& whole = geometry.layouts[work.outputs[0]];
  const bool pads = node.op == opcode<dsl::Pad>;
  const dsl::Stripe stripe =
      pads ? geometry.program.parameters<dsl::Pad>(work)
           : dsl::Stripe{geometry.program.parameters<dsl::Concat>(work), {}, 1};
  Stripes stripes;
  stripes.zeroed_bytes = pads ? whole.count() * size_of(node.type) : 0;
  Index start = geometry.bindings(stripe.start);
  for (std::size_t k = 0; k < work.inputs.size(); ++k) {
    const Layout& from = geometry.layouts[work.inputs[k]];
    const Layout to = whole.striped(stripe.axis, start, stripe.step, from);
    Stripes::Part& part = stripes.parts[k];
    part.copy.space = space_of(from);
    part.copy.add(operand_of(Role::input, node.type, from));
    part.copy.add(operand_of(Role::output, node.type, to));
    part.offset = to.offset * size_of(node.type);
    start += from.sizes[stripe.axis];
  }
  return stripes;
}

}  // namespace etch::detail
