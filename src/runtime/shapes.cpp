#include "shapes.hpp"

#include <algorithm>

namespace etch::detail {
namespace {

using dsl::opcode;
using Role = LoopOperand::Role;

LoopSpace space_of(const View& view, dsl::AxisSet reduced_axes = 0) {
  LoopSpace space{view.rank, {}, reduced_axes};
  std::ranges::copy(view.sizes, space.sizes);
  return space;
}

LoopOperand operand_of(Role role, DType type, const View& view, Reducer reducer = Reducer::none) {
  LoopOperand operand{role, type, reducer};
  std::ranges::copy(view.strides, operand.strides);
  return operand;
}

const char* op_of(AxisMap::Rule rule) {
  if (rule <= AxisMap::Rule::padded_average) return "avg_pool";
  return rule < AxisMap::Rule::reflect ? "interpolate" : "pad";
}

}  // namespace

void throw_too_short(const char* op, const Bindings& bindings) {
  throw Error(std::string(op) + ": with " + bindings.text() + ", the input is too short");
}

Window node_window(const Geometry& geometry, dsl::NodeId id) {
  const dsl::Node& node = geometry.program.node(id);
  const bool backward = is_one_of<dsl::ConvInputGradient, dsl::PoolPlace, dsl::Fold>(node);
  const bool weights = node.op == opcode<dsl::ConvWeightGradient>;
  const View input = geometry.sizes(backward ? id : node.operands[0]);
  const View output = geometry.sizes(backward ? node.operands[0] : weights ? node.operands[1] : id);
  Window window = dsl::read_window(geometry.program.plan.words, node.attribute);
  window.batch = input.sizes[0];
  window.channels = input.sizes[1];
  window.filters = output.sizes[1];
  for (int a = 2; a < input.rank; ++a) {
    WindowAxis& axis = window.axes[window_axes - input.rank + a];
    axis.input = input.sizes[a];
    axis.output = output.sizes[a];
    if (axis.adaptive) axis.kernel = std::min(axis.input, ceil_div(axis.input, axis.output) + 1);
  }
  return window;
}

Window window_of(const Geometry& geometry, const Work& work) {
  const Window window = node_window(geometry, work.node);
  const dsl::Node& node = geometry.program.node(work.node);
  const int digits = node.type == DType::f32 ? 24 : 53;  // a pool's choice is held in its own type
  if (node.op == opcode<dsl::PoolChoose> && window.taps() > Index{1} << digits) {
    throw Error("max_pool: a window of " + std::to_string(window.taps()) +
                " cells passes the limit of 2^" + std::to_string(digits) + "; use amax");
  }
  return window;
}

MatmulShape matmul_shape_of(const Geometry& geometry, const Work& work) {
  const View& a = geometry.views[work.inputs[0]];
  const View& result = geometry.views[work.outputs[0]];
  const int batch_rank = result.rank - 2;
  const auto describe = [&](const View& view) {
    const View stretched = broadcast_view(view, result);
    MatmulShape::Operand operand{view.strides[view.rank - 2], view.strides[view.rank - 1]};
    std::copy_n(stretched.strides, batch_rank, operand.batch);
    return operand;
  };
  MatmulShape shape{.rows = result.sizes[batch_rank],
                    .depth = a.sizes[a.rank - 1],
                    .columns = result.sizes[batch_rank + 1],
                    .batch_rank = batch_rank,
                    .a = describe(a),
                    .b = describe(geometry.views[work.inputs[1]])};
  std::copy_n(result.sizes, batch_rank, shape.batch);
  return shape;
}

MappedLines mapped_lines_of(const Geometry& geometry, const Work& work) {
  const Program& program = geometry.program;
  const dsl::Node& node = program.node(work.node);
  const auto [axis, map] = dsl::read_axis_map(program.plan.words, node.attribute);
  const View& result = geometry.views[work.outputs[0]];
  const AxisShape shape = around(result, axis, program.buffer_of(work.outputs[0]).order);
  MappedLines lines{map, node.op == opcode<dsl::UnmapAxis>, shape.outer, shape.inner};
  WindowAxis& sizes = lines.map.axis;
  sizes.input = geometry.views[work.inputs[0]].sizes[axis];
  sizes.output = result.sizes[axis];
  if (lines.transposed) std::swap(sizes.input, sizes.output);
  if (sizes.input < lines.map.shortest_input()) throw_too_short(op_of(map.rule), geometry.bindings);
  return lines;
}

AxisShape lines_of(const Geometry& geometry, const Work& work) {
  const dsl::Node& node = geometry.program.node(work.node);
  const Index axis = node.attribute / (node.op == opcode<dsl::Cumsum> ? 2 : 1);
  return around(geometry.views[work.inputs[0]], static_cast<int>(axis));
}

Lookup lookup_of(const Geometry& geometry, const Work& work) {
  const dsl::Node& node = geometry.program.node(work.node);
  const bool reads = is_one_of<dsl::Gather, dsl::TakeRows>(node);
  const View& table = geometry.views[reads ? work.inputs[0] : work.outputs[0]];
  const View& indices = geometry.views[work.inputs[1]];
  if (is_one_of<dsl::TakeRows, dsl::AddRows>(node)) {
    return {{1, table.sizes[0], 1}, indices.count(), table.sizes[1]};
  }
  return {around(table, static_cast<int>(node.attribute)), indices.sizes[node.attribute], 1};
}

Index output_count_of(const Geometry& geometry, const Work& work) {
  return geometry.views[work.outputs[0]].count();
}

IndexCheck index_check_of(const Geometry& geometry, const Work& work) {
  const dsl::Shape check = geometry.program.plan.shape(geometry.program.node(work.node).attribute);
  return {output_count_of(geometry, work), geometry.bindings(check.dims[0]),
          static_cast<dsl::IndexRole>(check.dims[1].offset)};
}

void throw_bad_index(Index index, Index limit, dsl::IndexRole role) {
  const std::string fault = std::to_string(index) + " is out of range for ";
  const std::string size = std::to_string(limit);
  switch (role) {
    case dsl::IndexRole::class_label:
      throw Error("cross_entropy: label " + fault + size + " classes");
    case dsl::IndexRole::embedding: throw Error("embedding: index " + fault + size + " rows");
    case dsl::IndexRole::one_hot: throw Error("one_hot: label " + fault + size + " classes");
    case dsl::IndexRole::gather: break;
  }
  throw Error("gather: index " + fault + "an axis of size " + size);
}

LoopShape loop_shape_of(const Geometry& geometry, const Work& work,
                        std::optional<ArrayId> product) {
  const Program& program = geometry.program;
  const View space = sizes_view(program.plan.shape(work.space), geometry.bindings);
  const auto arrange = [&](ArrayId array) {
    const View stretched = broadcast_view(geometry.views[array], space);
    if (!product) return stretched;
    return as_matrices(stretched, program.buffer_of(*product).order).value_or(View{});
  };
  LoopShape shape;
  shape.space = product ? space_of(arrange(*product)) : space_of(space, work.reduced_axes);
  for (const ArrayId input : work.inputs) {
    const dsl::Node& node = program.node_of(input);
    const bool uniform = node.shape == dsl::empty_list && work.kernel != dsl::no_kernel;
    shape.add(operand_of(uniform ? Role::uniform : Role::input, node.type, arrange(input)));
  }
  for (const ArrayId output : work.outputs) {
    const dsl::Node& node = program.node_of(output);
    const Reducer reducer =
        program.is_reduced(work, output) ? dsl::rules[node.op].reducer : Reducer::none;
    shape.add(operand_of(Role::output, node.type, arrange(output), reducer));
  }
  return shape;
}

Stripes stripes_of(const Geometry& geometry, const Work& work) {
  const dsl::Node& node = geometry.program.node(work.node);
  const View& whole = geometry.views[work.outputs[0]];
  const bool pads = node.op == opcode<dsl::Pad>;
  const dsl::Stripe stripe = pads ? dsl::read_stripe(geometry.program.plan.words, node.attribute)
                                  : dsl::Stripe{static_cast<int>(node.attribute), {}, 1};
  Stripes stripes;
  stripes.zeroed_bytes = pads ? whole.count() * size_of(node.type) : 0;
  Index start = geometry.bindings(stripe.start);
  for (std::size_t k = 0; k < work.inputs.size(); ++k) {
    const View& from = geometry.views[work.inputs[k]];
    const View to = stripe_view(whole, stripe.axis, start, stripe.step, from);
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
