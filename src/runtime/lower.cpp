// From nodes to steps. Shape ops become views, each buffer gets an axis order, and a copy is added
// wherever a kernel needs an order that its operand does not have.
#include <algorithm>
#include <map>
#include <set>

#include "exchange.hpp"
#include "program.hpp"

namespace etch::detail {
namespace {

using dsl::NodeId;
using dsl::opcode;
using Place = Buffer::Place;

bool takes_channels_last(const dsl::Node& node) {
  return has_window(node) && !is_one_of<dsl::Unfold, dsl::Fold>(node);
}

bool maps_axis(const dsl::Node& node) { return is_one_of<dsl::MapAxis, dsl::UnmapAxis>(node); }

bool packs_weights(const dsl::Node& node) {
  return is_one_of<dsl::Conv, dsl::ConvInputGradient>(node);
}

/// The order that a kernel needs operand `k` in, unless it takes any.
std::optional<AxisOrder> needed_order(const dsl::Node& node, int rank, int k) {
  if (is_one_of<dsl::Matmul, dsl::Pad, dsl::Concat>(node) || maps_axis(node)) return std::nullopt;
  if (takes_channels_last(node) && !(packs_weights(node) && k == 1)) return channels_last(rank);
  return row_major;
}

/// cuBLAS takes matrices as they are or transposed, but no other strides.
std::optional<AxisOrder> order_on_device(const dsl::Node& node, const View& operand) {
  if (is_one_of<dsl::Pad, dsl::Concat>(node)) return std::nullopt;
  if (!is_one_of<dsl::Matmul>(node)) return row_major;
  AxisOrder transposed = row_major;
  std::reverse(transposed.begin() + operand.rank - 2, transposed.begin() + operand.rank);
  return operand.is_dense(transposed) ? transposed : row_major;
}

/// Whether a reshape does more than add and drop axes of size 1.
bool regroups(const dsl::Shape& from, const dsl::Shape& to) {
  const auto without_ones = [](const dsl::Shape& shape) {
    dsl::Shape rest{};
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (!shape.dims[axis].is(1)) rest.push(shape.dims[axis]);
    }
    return rest;
  };
  return without_ones(from) != without_ones(to);
}

class StepMaker {
 public:
  explicit StepMaker(Program& program) : program_(program), facts_(program.nodes.size()) {
    for (const Index id : program.plan.section(dsl::Section::frozen)) fact(id).frozen = true;
    note_wishes();
  }

  void run() {
    std::span<const Index> groups = program_.plan.section(dsl::Section::groups);
    for (NodeId id = 1; id < program_.plan.node_count(); ++id) {
      const dsl::Kind kind = dsl::kinds[program_.node(id).op];
      if (kind == dsl::Kind::source) add_source(id);
      if (maps_axis(program_.node(id)) && on_host()) {
        add_axis_map(id);
      } else if (is_one_of<dsl::AllReduce>(program_.node(id))) {
        add_all_reduce(id);
      } else if (kind == dsl::Kind::kernel && !is_one_of<dsl::Offer>(program_.node(id))) {
        add_primitive(id);
      }
      if (!groups.empty() && groups[0] == id) groups = add_group(groups);
    }
    add_outputs(dsl::Section::updates, Place::update);
    add_outputs(dsl::Section::results, Place::result);
  }

 private:
  struct Fact {
    std::optional<ArrayId> array;
    ArrayId maxima = 0;  // of a PoolChoose
    bool frozen = false;
    std::optional<AxisOrder> wish;  // of those that read it
    int windows = 0;                // the kernels that want it channels-last
  };

  Fact& fact(Index id) { return facts_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const View& view(ArrayId array) const { return program_.nominal_views[array]; }

  [[nodiscard]] bool on_host() const { return program_.target == Target::host; }

  /// A kernel's need outranks a reshape's or a result's.
  void note_wishes() {
    if (!on_host()) {
      for (Fact& each : facts_) each.wish = row_major;
      return;
    }
    for (const auto section : {dsl::Section::results, dsl::Section::updates}) {
      for (const Index id : program_.plan.section(section)) fact(id).wish = row_major;
    }
    for (const dsl::Node& node : program_.nodes) {
      const NodeId first = node.operands[0];
      if (node.op == opcode<dsl::Reshape> && !fact(first).wish &&
          regroups(program_.shape(first), program_.plan.shape(node.shape))) {
        fact(first).wish = row_major;
      }
      if (dsl::kinds[node.op] != dsl::Kind::kernel) continue;
      for (int k = 0; k < dsl::max_arity && node.operands[k] != dsl::no_node; ++k) {
        const auto order = needed_order(node, program_.shape(node.operands[k]).rank, k);
        if (order) fact(node.operands[k]).wish = order;
        if (order && order != row_major) ++fact(node.operands[k]).windows;
      }
    }
  }

  ArrayId add_buffer(NodeId id, const AxisOrder& order) {
    return program_.add_buffer({.node = id, .order = order, .frozen = fact(id).frozen});
  }

  /// For a step that can write any order: the one wished for, or else that of a like input.
  ArrayId add_free_buffer(NodeId id, const std::vector<ArrayId>& inputs) {
    if (const auto wish = fact(id).wish) return add_buffer(id, *wish);
    const View own = sizes_view(program_.shape(id), program_.nominal);
    const bool joins = dsl::kinds[program_.node(id).op] == dsl::Kind::kernel;
    for (const ArrayId input : inputs) {
      const bool alike = joins || std::ranges::equal(view(input).extents(), own.extents());
      if (alike && !view(input).is_broadcast()) return add_buffer(id, view(input).order());
    }
    return add_buffer(id, row_major);
  }

  ArrayId copy(ArrayId from, const Buffer& to) {
    program_.steps.push_back(program_.copy_step(from, to));
    return program_.steps.back().work.outputs[0];
  }

  ArrayId dense(ArrayId array, const AxisOrder& order) {
    if (view(array).is_dense(order)) return array;
    const auto [entry, is_new] = copies_.try_emplace({array, order});
    if (is_new) {
      entry->second =
          copy(array, {.order = order, .frozen = fact(program_.arrays[array].node).frozen});
    }
    return entry->second;
  }

  void add_source(NodeId id) {
    const dsl::Node& node = program_.node(id);
    const bool input = node.op == opcode<dsl::Input>;
    fact(id).array =
        program_.add_buffer({.place = input ? Place::input : Place::constant,
                             .slot = input ? static_cast<std::size_t>(node.attribute) : 0,
                             .node = id});
  }

  /// A view is made at its first use: its operand's group may run after the view's own position.
  ArrayId array_of(Index id) {
    if (const auto array = fact(id).array) return *array;
    const dsl::Node& node = program_.node(static_cast<NodeId>(id));
    ArrayId parent = array_of(node.operands[0]);
    const auto apply = [&] {
      return apply_view(program_.plan, node, view(parent), program_.nominal);
    };
    if (!apply()) parent = dense(parent, row_major);
    program_.nominal_views.push_back(apply().value_or(View{}));
    program_.arrays.push_back({static_cast<NodeId>(id), program_.arrays[parent].buffer, parent});
    return fact(id).array.emplace(program_.arrays.size() - 1);
  }

  ArrayId packed(NodeId convolution, ArrayId weights) {
    const dsl::Node& node = program_.node(convolution);
    const auto [entry, is_new] = packs_.try_emplace({weights, node.op, node.attribute, node.shape});
    if (is_new) {
      entry->second = add_buffer(node.operands[1], row_major);
      const Work work{Work::Kind::pack, convolution, {}, {}, {}, {weights}, {entry->second}};
      program_.steps.push_back({work, std::nullopt, fact(node.operands[1]).frozen});
    }
    return entry->second;
  }

  /// A grouped convolution does so little for each element that a copy in front would take as long.
  /// So it transposes a row-major input itself, unless another kernel needs that copy anyway.
  bool takes_planes(const dsl::Node& node, ArrayId input) {
    return on_host() && is_one_of<dsl::Conv>(node) && view(input).is_dense(row_major) &&
           fact(node.operands[0]).windows == 1 &&
           dsl::read_window(program_.plan.words, node.attribute).groups > 1;
  }

  void add_primitive(NodeId id) {
    const dsl::Node& node = program_.node(id);
    // Choosing has found the maxima already.
    if (node.op == opcode<dsl::PoolPick> &&
        program_.node(node.operands[1]).operands[0] == node.operands[0]) {
      fact(id).array = fact(node.operands[1]).maxima;
      return;
    }
    Work work{Work::Kind::primitive, id};
    for (int k = 0; k < dsl::max_arity && node.operands[k] != dsl::no_node; ++k) {
      const ArrayId operand = array_of(node.operands[k]);
      const auto order = on_host() ? needed_order(node, view(operand).rank, k)
                                   : order_on_device(node, view(operand));
      const bool as_it_lies = !order || (k == 0 && takes_planes(node, operand));
      work.inputs.push_back(as_it_lies ? operand : dense(operand, *order));
    }
    if (on_host() && packs_weights(node)) work.inputs[1] = packed(id, work.inputs[1]);

    const bool image =
        on_host() && takes_channels_last(node) && node.op != opcode<dsl::ConvWeightGradient>;
    const AxisOrder order = image ? channels_last(program_.shape(id).rank) : row_major;
    work.outputs = {is_one_of<dsl::Pad, dsl::Concat>(node) ? add_free_buffer(id, work.inputs)
                                                           : add_buffer(id, order)};
    fact(id).array = work.outputs[0];
    if (node.op == opcode<dsl::PoolChoose>)
      work.outputs.push_back(fact(id).maxima = add_buffer(id, order));
    program_.steps.push_back({work, std::nullopt, fact(id).frozen});
  }

  /// The result lies as the operand does. Where that leaves a choice, it lies as is wished.
  void add_axis_map(NodeId id) {
    const ArrayId operand = array_of(program_.node(id).operands[0]);
    AxisOrder order = fact(id).wish.value_or(row_major);
    if (!view(operand).is_broadcast() && !view(operand).is_dense(order))
      order = view(operand).order();
    const Work work{Work::Kind::primitive,  id, {}, {}, {}, {dense(operand, order)},
                    {add_buffer(id, order)}};
    fact(id).array = work.outputs[0];
    program_.steps.push_back({work, std::nullopt, fact(id).frozen});
  }

  /// The first result of a chain makes the steps for all of them: one for each bucket.
  void add_all_reduce(NodeId id) {
    const NodeId chain = program_.node(id).operands[1];
    if (!means_.contains({chain, program_.node(id).operands[0]})) {
      std::set<std::pair<DType, NodeId>> offered;
      NodeId link = chain;
      for (; is_one_of<dsl::Offer>(program_.node(link)); link = program_.node(link).operands[0]) {
        const NodeId tensor = program_.node(link).operands[1];
        offered.emplace(program_.node(tensor).type, tensor);
      }
      std::vector<Work> buckets;
      Index bytes = bucket_bytes;
      for (const auto& [type, tensor] : offered) {
        if (bytes >= bucket_bytes || type != program_.node_of(buckets.back().outputs[0]).type) {
          buckets.push_back({Work::Kind::primitive, id, {}, {}, {}, {array_of(link)}});
          bytes = 0;
        }
        buckets.back().inputs.push_back(dense(array_of(tensor), row_major));
        buckets.back().outputs.push_back(means_[{chain, tensor}] =
                                             program_.add_buffer({.node = tensor}));
        bytes += view(buckets.back().outputs.back()).count() * size_of(type);
      }
      for (const Work& bucket : buckets) program_.steps.push_back({bucket});
    }
    fact(id).array = means_[{chain, program_.node(id).operands[0]}];
  }

  /// Gives the records that follow.
  std::span<const Index> add_group(std::span<const Index> record) {
    const auto last = static_cast<NodeId>(record[0]);
    Work work{Work::Kind::loop, last, static_cast<int>(record[1]),
              static_cast<dsl::ListId>(record[2])};
    const auto inputs = record.subspan(dsl::group_header, static_cast<std::size_t>(record[3]));
    const auto outputs =
        record.subspan(dsl::group_header + inputs.size(), static_cast<std::size_t>(record[4]));
    for (const Index id : inputs) work.inputs.push_back(array_of(id));
    for (const Index id : outputs) {
      const dsl::Node& node = program_.node(static_cast<NodeId>(id));
      if (dsl::kinds[node.op] == dsl::Kind::reduction) {
        work.reduced_axes = static_cast<dsl::AxisSet>(node.attribute);
      }
      work.outputs.push_back(add_free_buffer(static_cast<NodeId>(id), work.inputs));
      fact(id).array = work.outputs.back();
    }
    for (const ArrayId output : work.outputs) {
      if (work.reduced_axes == 0) pointwise_buffers_.insert(program_.arrays[output].buffer);
    }
    program_.steps.push_back({work, std::nullopt, fact(last).frozen});
    return record.subspan(dsl::group_header + inputs.size() + outputs.size());
  }

  /// Has each output written where it belongs, or else copied there.
  void add_outputs(dsl::Section section, Place place) {
    const auto nodes = program_.plan.section(section);
    for (std::size_t slot = 0; slot < nodes.size(); ++slot) {
      if (nodes[slot] == dsl::no_node) continue;
      ArrayId array = array_of(nodes[slot]);
      Buffer& buffer = program_.buffer_of(array);
      const Index count = sizes_view(program_.shape(buffer.node), program_.nominal).count();
      const bool writable = on_host() || place == Place::result ||
                            pointwise_buffers_.contains(program_.arrays[array].buffer);
      if (writable && buffer.place == Place::arena && !buffer.frozen &&
          view(array).is_dense(row_major) && view(array).count() == count) {
        buffer.place = place;
        buffer.slot = slot;
        continue;
      }
      // Arguments that trade values must each be read before any is written.
      if (place == Place::update && buffer.place == Place::input &&
          program_.plan.assigns(static_cast<int>(buffer.slot))) {
        array = copy(array, {});
      }
      copy(array, {.place = place, .slot = slot});
    }
  }

  Program& program_;
  std::vector<Fact> facts_;
  std::set<BufferId> pointwise_buffers_;
  std::map<std::pair<ArrayId, AxisOrder>, ArrayId> copies_;
  std::map<std::pair<NodeId, NodeId>, ArrayId> means_;  // by chain and tensor
  std::map<std::tuple<ArrayId, dsl::Opcode, Index, dsl::ListId>, ArrayId> packs_;
};

}  // namespace

void lower(Program& program) { StepMaker(program).run(); }

}  // namespace etch::detail
