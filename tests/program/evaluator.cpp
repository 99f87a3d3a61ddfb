#include "evaluator.hpp"

#include <algorithm>
#include <etch/kernels/host/reference.hpp>
#include <numeric>
#include <stdexcept>

namespace test {
namespace {

using dsl::opcode;
using Position = std::vector<Index>;

struct Array {
  Position sizes;
  Values* values;

  /// Broadcasts: the position may be longer, and is ignored along axes of size 1.
  [[nodiscard]] double& at(const Position& position) const {
    Index offset = 0;
    for (std::size_t a = 0; a < sizes.size(); ++a) {
      offset =
          offset * sizes[a] + (sizes[a] == 1 ? 0 : position[position.size() - sizes.size() + a]);
    }
    return values->at(offset);
  }

  [[nodiscard]] Index count() const {
    return std::accumulate(sizes.begin(), sizes.end(), Index{1}, std::multiplies{});
  }

  template <class F>
  void for_each(const F& f) const {
    Position position(sizes.size());
    for (Index i = 0; i < count(); ++i) {
      f(position);
      for (auto a = sizes.size(); a-- > 0;) {
        if (++position[a] < sizes[a]) break;
        position[a] = 0;
      }
    }
  }

  /// The elements of [batch, channels, cells] as [batch, cells, channels], or back.
  [[nodiscard]] Values swapped(const Values& from, bool back) const {
    Values to(from.size());
    for (Index i = 0; i < count(); ++i) {
      const Index last =
          (i / sizes[2] / sizes[1] * sizes[2] + i % sizes[2]) * sizes[1] + i / sizes[2] % sizes[1];
      to[back ? i : last] = from[back ? last : i];
    }
    return to;
  }
  [[nodiscard]] Values channels_last() const { return swapped(*values, false); }
};

template <class Op>
typename Op::Parameters parameters(const dsl::Node& node, const Index* words) {
  return dsl::load_parameters<typename Op::Parameters>(words, node.attribute);
}

/// Windows have one axis here. A max pool's choices go to the values of the next node.
void evaluate_window(const dsl::Node& node, Window window, const Array& y, const Array& a,
                     const Array& b) {
  const bool backward =
      node.op == opcode<dsl::ConvInputGradient> || node.op == opcode<dsl::PoolPlace>;
  const bool weights = node.op == opcode<dsl::ConvWeightGradient>;
  const Array& input = backward ? y : a;
  const Array& output = backward ? a : weights ? b : y;
  window.batch = input.sizes[0];
  window.channels = input.sizes[1];
  window.filters = output.sizes[1];
  window.axes[2].input = input.sizes[2];
  window.axes[2].output = output.sizes[2];

  const Values first = a.channels_last();
  Values result(y.count());
  if (weights) {
    reference::weight_gradient(window, first.data(), b.channels_last().data(), y.values->data());
    return;
  }
  if (node.op == opcode<dsl::Conv>) {
    reference::convolution(window, first.data(), b.values->data(), result.data());
  } else if (node.op == opcode<dsl::ConvInputGradient>) {
    reference::input_gradient(window, first.data(), b.values->data(), result.data());
  } else if (node.op == opcode<dsl::MaxPool>) {
    std::vector<Choice> choices(result.size());
    reference::pool_choose(window, first.data(), choices.data(), result.data());
    y.values[1] = y.swapped({choices.begin(), choices.end()}, true);
  } else {
    const auto kernel = backward ? reference::pool_place<double> : reference::pool_pick<double>;
    const Values second = b.channels_last();
    const std::vector<Choice> choices(second.begin(), second.end());
    kernel(window, first.data(), choices.data(), result.data());
  }
  *y.values = y.swapped(result, true);
}

/// A bool is 0 or 1.
double apply_pointwise(dsl::Opcode op, double a, double b, double c) {
  switch (op) {
    case opcode<dsl::Add>: return a + b;
    case opcode<dsl::Sub>: return a - b;
    case opcode<dsl::Mul>: return a * b;
    case opcode<dsl::Neg>: return -a;
    case opcode<dsl::Relu>: return std::max(a, 0.0);
    case opcode<dsl::LessEqual>: return a <= b ? 1 : 0;
    case opcode<dsl::Select>: return a != 0 ? b : c;
    default: throw std::logic_error(std::string("no scalar rule for ") + dsl::rules[op].name);
  }
}

void evaluate_matmul(const Array& y, const Array& a, const Array& b) {
  y.for_each([&](const Position& p) {
    Position left = p;
    Position right = p;
    for (Index k = 0; k < a.sizes.back(); ++k) {
      left.back() = right[p.size() - 2] = k;
      y.at(p) += a.at(left) * b.at(right);
    }
  });
}

void evaluate_stripe(const dsl::Node& node, const Index* words, Index rows, const Array& y,
                     const Array& a) {
  const dsl::Stripe stripe = parameters<dsl::Slice>(node, words);
  const bool pads = node.op == opcode<dsl::Pad>;
  (pads ? a : y).for_each([&](const Position& p) {
    Position whole = p;
    whole[stripe.axis] = sizes_at({1, {stripe.start}}, rows)[0] + p[stripe.axis] * stripe.step;
    y.at(pads ? whole : p) = a.at(pads ? p : whole);
  });
}

void evaluate_argsort(const dsl::SortOrder& order, const Array& y, const Array& a) {
  y.for_each([&](const Position& p) {
    auto key = [&, cell = p](Index k) mutable {
      cell[order.axis] = k;
      return order.descending ? -a.at(cell) : a.at(cell);
    };
    Position line(a.sizes[order.axis]);
    std::iota(line.begin(), line.end(), 0);
    std::ranges::stable_sort(line, {}, key);
    y.at(p) = static_cast<double>(line[p[order.axis]]);
  });
}

void evaluate_lookup(const dsl::Node& node, const Array& y, const Array& a, const Array& indices) {
  const bool gathers = node.op == opcode<dsl::Gather>;
  indices.for_each([&](const Position& p) {
    Position named = p;
    named[node.attribute] = static_cast<Index>(indices.at(p));
    y.at(gathers ? p : named) += a.at(gathers ? named : p);
  });
}

void evaluate_node(const dsl::Node& node, const Index* words, Index rows, const Array& y,
                   const std::vector<Array>& in) {
  switch (node.op) {
    case opcode<dsl::Constant>: *y.values = {std::bit_cast<double>(node.attribute)}; return;
    case opcode<dsl::Placeholder>:
    case opcode<dsl::Region>: return;
    case opcode<dsl::After>:
    case opcode<dsl::Variable>:
    case opcode<dsl::StopGradient>:
    case opcode<dsl::Reshape>: *y.values = *in[0].values; return;
    case opcode<dsl::Broadcast>:
      y.for_each([&](const Position& p) { y.at(p) = in[0].at(p); });
      return;
    case opcode<dsl::Sum>:
      in[0].for_each([&](const Position& p) { y.at(p) += in[0].at(p); });
      return;
    case opcode<dsl::Max>:
      std::ranges::fill(*y.values, -std::numeric_limits<double>::infinity());
      in[0].for_each([&](const Position& p) { y.at(p) = std::max(y.at(p), in[0].at(p)); });
      return;
    case opcode<dsl::Argsort>:
      evaluate_argsort(parameters<dsl::Argsort>(node, words), y, in[0]);
      return;
    case opcode<dsl::Gather>:
    case opcode<dsl::ScatterAdd>: evaluate_lookup(node, y, in[0], in[1]); return;
    case opcode<dsl::Matmul>: evaluate_matmul(y, in[0], in[1]); return;
    case opcode<dsl::Slice>:
    case opcode<dsl::Pad>: evaluate_stripe(node, words, rows, y, in[0]); return;
    case opcode<dsl::Permute>:
      y.for_each([&](const Position& p) {
        Position old(p.size());
        for (std::size_t a = 0; a < p.size(); ++a)
          old[parameters<dsl::Permute>(node, words).sources[a]] = p[a];
        y.at(p) = in[0].at(old);
      });
      return;
    case opcode<dsl::Concat>:
      y.for_each([&](const Position& p) {
        Position back = p;
        back[node.attribute] -= in[0].sizes[node.attribute];
        y.at(p) = back[node.attribute] < 0 ? in[0].at(p) : in[1].at(back);
      });
      return;
    default: break;
  }
  if (dsl::kinds[node.op] != dsl::Kind::pointwise) {
    evaluate_window(node, parameters<dsl::Conv>(node, words), y, in[0], in[1]);
    return;
  }
  y.for_each([&](const Position& p) {
    y.at(p) = apply_pointwise(node.op, in[0].at(p), in[1].at(p), in[2].at(p));
  });
}

}  // namespace

std::vector<Index> sizes_at(const dsl::Shape& shape, Index rows) {
  Position sizes;
  for (int axis = 0; axis < shape.rank; ++axis) {
    const dsl::Dim& dim = shape.dims[axis];
    Index product = dim.scale;
    for (int k = 0; dim.name(k) != 0; ++k) product *= rows;
    sizes.push_back(product + dim.offset);
  }
  return sizes;
}

std::vector<Values> evaluate(const dsl::Graph& graph, const std::vector<Values>& inputs,
                             Index rows) {
  const Index* words = graph.pool.words.data;
  std::vector<Values> values(graph.nodes.size, Values{0});
  const auto array = [&](dsl::NodeId id) {
    return Array{sizes_at(dsl::read_shape(words, graph.nodes.data[id].shape), rows), &values[id]};
  };
  for (dsl::NodeId id = 1; id < graph.nodes.size; ++id) {
    const dsl::Node& node = graph.nodes.data[id];
    if (node.op == opcode<dsl::Input>) {
      values[id] = inputs[node.attribute];
      continue;
    }
    if (node.op == opcode<dsl::Result>) continue;
    values[id].assign(array(id).count(), 0);
    evaluate_node(node, words, rows, array(id),
                  {array(node.operands[0]), array(node.operands[1]), array(node.operands[2])});
  }
  return values;
}

}  // namespace test
