// From nodes to steps. Shape ops become views, each buffer gets an axis order, and a copy is added
// wherever a kernel's contract asks for an order that its operand does not have.
#include <algorithm>
#include <bit>
#include <map>

#include "primitives.hpp"
#include "program.hpp"

namespace etch::detail {
namespace {

using dsl::Kind;
using dsl::NodeId;
using Place = Buffer::Place;

/// Nothing for an order that leaves a choice.
std::optional<AxisOrder> axes_of(Order order, int rank) {
  switch (order) {
    case Order::any:
    case Order::dense:
    case Order::whole_rows: return std::nullopt;
    case Order::channels_last: return channels_last(rank);
    case Order::row_major: break;
  }
  return row_major;
}

/// Whether the axis that is innermost in this order is so in the layout too.
bool shares_innermost_axis(const Layout& layout, const AxisOrder& order) {
  for (auto place = static_cast<std::size_t>(layout.rank); place-- > 0;) {
    if (layout.sizes[order[place]] != 1) return layout.strides[order[place]] == 1;
  }
  return true;
}

/// A stage of a fused kernel, as the plan has it.
struct Stage {
  dsl::GroupRecord record;
  std::span<const Index> operands;

  [[nodiscard]] NodeId node(int k) const {
    return dsl::GroupOperand::node(operands[static_cast<std::size_t>(k)]);
  }
};

class StepMaker {
 public:
  explicit StepMaker(Program& program) : program_(program), facts_(program.nodes.size()) {
    for (const Index id : program.plan.section(dsl::Section::frozen)) fact(id).frozen = true;
    read_groups();
    ask_backend();
    note_preferences();
    for (NodeId id = 1; id < program_.plan.node_count(); ++id) look_through_permutation(id);
  }

  void run() {
    for (NodeId id = 1; id < program_.plan.node_count(); ++id) {
      const Kind kind = program_.kind(id);
      if (kind == Kind::input || kind == Kind::constant) add_source(id);
    }
    for (NodeId id = 1; id < program_.plan.node_count(); ++id) {
      if (fact(id).maker == id) add_steps_for(id);
    }
    add_outputs(dsl::Section::updates, Place::update);
    add_outputs(dsl::Section::results, Place::result);
  }

 private:
  struct Fact {
    std::optional<ArrayId> array;
    bool frozen = false;
    std::optional<AxisOrder> preferred;  // by those that read it
    int copies_asked = 0;                // by kernels that need an order other than row-major
    NodeId maker = dsl::no_node;         // the node that stands for the step which writes it

    // If it stands for a step, it has one of these.
    const Kernel* kernel = nullptr;
    Contract contract;
    std::vector<Stage> stages;
  };

  Fact& fact(Index id) { return facts_[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const Layout& layout(ArrayId array) const {
    return program_.nominal_layouts[array];
  }
  [[nodiscard]] int rank(NodeId id) const { return program_.shape(id).rank; }
  static const Need& need_of(const Contract& contract, std::size_t k) {
    return k == 0 ? contract.first : contract.others;
  }

  /// The last output of its first stage stands for a fused kernel.
  void read_groups() {
    std::span<const Index> words = program_.plan.section(dsl::Section::groups);
    for (NodeId maker = dsl::no_node; !words.empty();) {
      const auto record =
          std::bit_cast<dsl::GroupRecord>(dsl::WordsOf<dsl::GroupRecord>{{words[0], words[1]}});
      const int count = record.inputs + record.outputs;
      const Stage stage{record, words.subspan(2, static_cast<std::size_t>(count))};
      if (record.stage == 0) maker = stage.node(count - 1);
      for (int k = record.inputs; k < count; ++k) fact(stage.node(k)).maker = maker;
      fact(maker).stages.push_back(stage);
      words = words.subspan(2 + stage.operands.size());
    }
  }

  void ask_backend() {
    for (NodeId id = 1; id < program_.plan.node_count(); ++id) {
      const dsl::Node& node = program_.node(id);
      if (program_.kind(id) == Kind::result) fact(id).maker = node.operands[0];
      if (program_.kind(id) != Kind::kernel) continue;
      const Kernel* kernel = program_.backend.find(node.op, node.type);
      if (kernel == nullptr) {
        throw Error(std::string(dsl::rules[node.op].name) + ": the executor has no kernel for " +
                    name_of(node.type) + " elements");
      }
      fact(id).maker = id;
      fact(id).kernel = kernel;
      fact(id).contract = kernel->contract(program_, node);
    }
  }

  /// Outputs are row-major, and so is the one order that every reshape can view. If a kernel
  /// requires an order for a value, that is preferred to both.
  void note_preferences() {
    for (const auto section : {dsl::Section::results, dsl::Section::updates}) {
      for (const Index id : program_.plan.section(section)) fact(id).preferred = row_major;
    }
    for (NodeId id = 1; id < program_.plan.node_count(); ++id) {
      const auto operands = program_.operands(id);
      if (dsl::rules[program_.node(id).op].only_regroups && !fact(operands[0]).preferred &&
          squeezed(program_.shape(operands[0])) != squeezed(program_.shape(id))) {
        fact(operands[0]).preferred = row_major;
      }
      for (std::size_t k = 0; fact(id).kernel != nullptr && k < operands.size(); ++k) {
        const auto order = axes_of(need_of(fact(id).contract, k).order, rank(operands[k]));
        if (order) fact(operands[k]).preferred = order;
        if (order && order != row_major) ++fact(operands[k]).copies_asked;
      }
    }
  }

  /// If this node permutes a result whose rows may lie in any order, that result prefers the order
  /// which gives this node its own.
  void look_through_permutation(NodeId id) {
    const auto wanted = fact(id).preferred;
    if (program_.kind(id) != Kind::view || !wanted) return;
    const NodeId source = program_.operands(id)[0];
    if (fact(source).contract.results != Order::whole_rows || fact(source).preferred) return;
    const auto view_of = [&](const Layout& operand) {
      return view_layout(program_.plan, program_.node(id), operand, program_.nominal);
    };
    Layout numbered = sizes_layout(program_.shape(source), program_.nominal);
    std::ranges::copy(row_major, numbered.strides);  // a permutation moves each axis's number
    const auto moved = view_of(numbered);
    if (!moved || moved->rank != numbered.rank) return;
    AxisOrder order = row_major;
    for (std::size_t place = 0; place < numbered.extents().size(); ++place)
      order[place] = static_cast<int>(moved->strides[(*wanted)[place]]);
    if (!std::ranges::is_permutation(order, row_major)) return;
    const auto view = view_of(numbered.dense(order));
    if (view && view->is_dense(*wanted)) fact(source).preferred = order;
  }

  /// Adds the step that `root` stands for, after those that it needs. Fusion has moved some work to
  /// an earlier node, so those may come later among the nodes.
  void add_steps_for(NodeId root) {
    std::vector<NodeId> pending{root};
    while (!pending.empty()) {
      const NodeId id = pending.back();
      const std::size_t before = pending.size();
      if (!fact(id).array) find_missing(id, pending);
      if (pending.size() > before) continue;
      pending.pop_back();
      if (fact(id).array) continue;
      if (fact(id).kernel != nullptr) {
        add_primitive(id);
      } else {
        add_fused(id);
      }
    }
  }

  void find_missing(NodeId maker, std::vector<NodeId>& missing) {
    std::vector<NodeId> read;
    if (fact(maker).kernel != nullptr)
      read.assign(program_.operands(maker).begin(), program_.operands(maker).end());
    for (const Stage& stage : fact(maker).stages) {
      for (int k = 0; k < stage.record.inputs; ++k) read.push_back(stage.node(k));
    }
    while (!read.empty()) {
      const NodeId id = read.back();
      read.pop_back();
      if (fact(id).array || fact(id).maker == maker) continue;
      if (program_.kind(id) != Kind::view) missing.push_back(fact(id).maker);
      if (program_.kind(id) == Kind::view)
        read.insert(read.end(), program_.operands(id).begin(), program_.operands(id).end());
    }
  }

  ArrayId add_buffer(NodeId id, const AxisOrder& order) {
    return program_.add_buffer({.node = id, .order = order, .frozen = fact(id).frozen});
  }

  /// For a result that may have any order: the preferred one, or else that of a like input.
  AxisOrder free_order(NodeId id, const std::vector<ArrayId>& inputs) {
    const bool is_kernel = fact(id).kernel != nullptr;
    const auto preferred = fact(id).preferred;
    if (preferred && (is_kernel || program_.backend.traits.loops_transpose)) return *preferred;
    const Layout own = sizes_layout(program_.shape(id), program_.nominal);
    std::optional<AxisOrder> followed;
    for (const ArrayId input : inputs) {
      const bool alike = is_kernel ? layout(input).rank == own.rank
                                   : std::ranges::equal(layout(input).extents(), own.extents());
      if (!alike || layout(input).is_broadcast()) continue;
      if (preferred && shares_innermost_axis(layout(input), *preferred)) return *preferred;
      // Nominal strides may have wrapped around, so comparing them is safer than sorting them.
      if (!followed)
        followed = layout(input).is_dense(row_major) ? row_major : layout(input).order();
    }
    return followed.value_or(preferred.value_or(row_major));
  }

  AxisOrder result_order(NodeId id, NodeId result, const Work& work) {
    if (work.contract.results == Order::dense)
      return common_order(id, array_of(program_.operands(id)[0]));
    if (work.contract.results != Order::whole_rows)
      return axes_of(work.contract.results, rank(result)).value_or(free_order(result, work.inputs));
    const AxisOrder preferred = fact(result).preferred.value_or(row_major);
    const int last = rank(result) - 1;
    return preferred[static_cast<std::size_t>(last)] == last ? preferred : row_major;
  }

  ArrayId copy(ArrayId from, const Buffer& to) {
    program_.steps.push_back(program_.copy_step(from, to));
    return program_.steps.back().works[0].outputs[0];
  }

  ArrayId dense(ArrayId array, const AxisOrder& order) {
    if (layout(array).is_dense(order)) return array;
    const auto [entry, is_new] = copies_.try_emplace({array, order});
    if (is_new) {
      entry->second =
          copy(array, {.order = order, .frozen = fact(program_.arrays[array].node).frozen});
    }
    return entry->second;
  }

  void add_source(NodeId id) {
    const bool input = program_.kind(id) == Kind::input;
    const auto slot = static_cast<std::size_t>(input ? program_.node(id).attribute : 0);
    fact(id).array = program_.add_buffer(
        {.place = input ? Place::input : Place::constant, .slot = slot, .node = id});
  }

  /// A view is made at its first use, since a fused kernel may have seen through it.
  ArrayId array_of(NodeId id) {
    if (const auto array = fact(id).array) return *array;
    const auto operands = program_.operands(id);
    ArrayId parent = array_of(operands[0]);
    const auto view = [&] {
      return view_layout(program_.plan, program_.node(id), layout(parent), program_.nominal);
    };
    if (!view()) parent = dense(parent, row_major);
    Array array{id, program_.arrays[parent].buffer, parent, program_.arrays[parent].after};
    for (const NodeId earlier : operands.subspan(1)) {
      const ArrayId token = array_of(earlier);
      array.after.push_back(program_.arrays[token].buffer);
    }
    program_.nominal_layouts.push_back(view().value_or(Layout{}));
    program_.arrays.push_back(array);
    return fact(id).array.emplace(program_.arrays.size() - 1);
  }

  /// Calls with the same parameters and shape share the packed form.
  ArrayId packed(const Work& call, NodeId operand, ArrayId array) {
    const dsl::Node& node = program_.node(call.node);
    const auto [entry, is_new] = packs_.try_emplace({array, node.op, node.attribute, node.shape});
    if (is_new) {
      entry->second = add_buffer(operand, row_major);
      const Work pack{Work::Kind::pack, {array}, {entry->second}, call.node, call.kernel};
      program_.steps.push_back({{pack}, fact(operand).frozen});
    }
    return entry->second;
  }

  /// A copy of a 16-bit array as floats. Each kernel gets its own, so that none lasts long.
  ArrayId widened(ArrayId array, const AxisOrder& order, bool frozen) {
    const dsl::Node wide{dsl::conversion, DType::f32, program_.node_of(array).shape, 0, {}};
    program_.nodes.push_back(wide);
    return copy(
        array,
        {.node = static_cast<NodeId>(program_.nodes.size() - 1), .order = order, .frozen = frozen});
  }

  /// An operand of node `id`, as the kernel needs it.
  ArrayId meet(const Need& need, NodeId id, NodeId operand) {
    const ArrayId array = array_of(operand);
    if (!need.takes_16_bits && is_16_bit(program_.node(operand).type) &&
        dsl::rules[program_.node(id).op].with_16_bits == dsl::With16Bits::read) {
      return widened(array, axes_of(need.order, rank(operand)).value_or(layout(array).order()),
                     fact(need.packed ? operand : id).frozen);
    }
    if (need.order == Order::dense) return dense(array, common_order(id, array));
    const auto order = axes_of(need.order, rank(operand));
    if (!order) return array;
    const auto second = need.also ? axes_of(*need.also, rank(operand)) : std::nullopt;
    const bool copied_anyway = need.also_is_slower && fact(operand).copies_asked > 1;
    return second && !copied_anyway && layout(array).is_dense(*second) ? array
                                                                       : dense(array, *order);
  }

  /// For a result that lies as an operand does. Where that leaves a choice, it lies as preferred.
  AxisOrder common_order(NodeId id, ArrayId operand) {
    const AxisOrder order = fact(id).preferred.value_or(row_major);
    const bool suits = layout(operand).is_broadcast() || layout(operand).is_dense(order);
    return suits ? order : layout(operand).order();
  }

  void add_primitive(NodeId id) {
    const Contract& contract = fact(id).contract;
    Work work{
        .kind = Work::Kind::primitive, .node = id, .kernel = fact(id).kernel, .contract = contract};
    // A copy, since meeting a need may add a node.
    const std::vector operands(program_.operands(id).begin(), program_.operands(id).end());
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const ArrayId array = meet(need_of(contract, k), id, operands[k]);
      work.inputs.push_back(need_of(contract, k).packed ? packed(work, operands[k], array) : array);
    }
    for (NodeId result = id; result < program_.plan.node_count() && fact(result).maker == id;
         ++result) {
      const AxisOrder order = result_order(id, result, work);
      work.outputs.push_back(fact(result).array.emplace(add_buffer(result, order)));
    }
    program_.steps.push_back({{work}, fact(id).frozen});
  }

  void add_fused(NodeId maker) {
    Step step{{}, fact(maker).frozen};
    for (const Stage& stage : fact(maker).stages) {
      const dsl::GroupRecord& record = stage.record;
      Work work{
          .function = record.function, .space = record.space, .reduced_axes = record.reduced_axes};
      for (int k = 0; k < record.inputs; ++k) work.inputs.push_back(array_of(stage.node(k)));
      for (int k = record.inputs; k < record.inputs + record.outputs; ++k) {
        const NodeId id = stage.node(k);
        work.outputs.push_back(fact(id).array.emplace(add_buffer(id, free_order(id, work.inputs))));
      }
      for (const Index word : stage.operands) work.frames.push_back(dsl::GroupOperand::frame(word));
      step.works.push_back(std::move(work));
      step.fused_kernel = record.kernel;
    }
    program_.steps.push_back(std::move(step));
  }

  /// Has each output written where it belongs, or else copied there.
  void add_outputs(dsl::Section section, Place place) {
    const auto nodes = program_.plan.section(section);
    for (std::size_t slot = 0; slot < nodes.size(); ++slot) {
      if (nodes[slot] == dsl::no_node) continue;
      ArrayId array = array_of(static_cast<NodeId>(nodes[slot]));
      Buffer& buffer = program_.buffer_of(array);
      const Index count = sizes_layout(program_.shape(buffer.node), program_.nominal).count();
      const bool writable = place == Place::result || !program_.backend.traits.only_loops_assign ||
                            fact(fact(buffer.node).maker).kernel == nullptr ||
                            fact(fact(buffer.node).maker).contract.heeds_failure;
      if (writable && buffer.place == Place::arena && !buffer.frozen &&
          layout(array).is_dense(row_major) && layout(array).count() == count) {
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
  std::map<std::pair<ArrayId, AxisOrder>, ArrayId> copies_;
  std::map<std::tuple<ArrayId, dsl::Opcode, Index, dsl::ListId>, ArrayId> packs_;
};

}  // namespace

void lower(Program& program) { StepMaker(program).run(); }

}  // namespace etch::detail
