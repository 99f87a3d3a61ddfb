// Random functions with gradients, several results, and arguments that they assign.
#pragma once

#include <etch/dsl/formulas/layers.hpp>
#include <etch/dsl/formulas/pooling.hpp>
#include <etch/dsl/transforms/autodiff.hpp>

#include "evaluator.hpp"
#include "support/dice.hpp"

namespace test {

/// Everything is a small whole number, so any order of summation gives the same bits.
class RandomGraph {
 public:
  RandomGraph(dsl::Function& function, Dice& dice) : function_(function), dice_(dice) {
    function.graph.spell(rows_name, "rows");
    const dsl::Dim c = dsl::fixed(channels_ = dice.pick<Index>({2, 3, 16}));
    const dsl::Dim w = dsl::fixed(dice.pick<Index>({4, 6, 16}));
    const dsl::Dim rows = dsl::named(rows_name);
    const dsl::Shape shapes[] = {
        {3, {c, c, dsl::fixed(3)}}, {2, {w, w}}, {2, {c, dsl::fixed(1)}}, {}, {3, {rows, c, w}},
        {3, {rows, c, w}},          {2, {w, w}}};
    for (const dsl::Shape& shape : shapes) inputs_.push_back(function.add_input(DType::f64, shape));
    for (Index k = dice.one_in(4) ? dice.between(8, 20) : 0; k > 0; --k)  // enough for batches
      inputs_.push_back(
          function.add_input(DType::f64, dice.one_in(2) ? shapes[2] : dsl::Shape{1, {w}}));
    const dsl::NodeId first = function.graph.nodes.size;
    dsl::Vector<dsl::NodeId> variables;
    for (const dsl::Value input : inputs_) {
      values_.push_back(dsl::variable(input));
      variables.push(values_.back().id);
    }
    for (Index k = dice.between(2, 18); k > 0; --k) values_.push_back(grow());
    if (dice.one_in(2)) add_gradients(first, variables);
    choose_outputs();
  }

 private:
  static constexpr std::size_t main_inputs = 7;

  dsl::Value any() {
    const std::size_t recent = dice_.one_in(2) ? 2 : values_.size();
    return values_[values_.size() - 1 - dice_.below(recent)];
  }

  /// A value whose shape passes the test, or else `fallback`.
  template <class Test>
  dsl::Value find(dsl::Value fallback, const Test& test) {
    for (int attempt = 0; attempt < 20; ++attempt) {
      if (const dsl::Value value = any(); test(value.shape())) return value;
    }
    return fallback;
  }

  dsl::Value grow() {
    const dsl::Value x = any();
    const dsl::Value other = find(x, [&](const dsl::Shape& shape) {
      const dsl::Outcome both = dsl::broadcast_rule(x.shape(), shape);
      return both.error == dsl::ShapeError::none &&
             (both.shape == x.shape() || both.shape == shape);
    });
    switch (dice_.below(x.rank() == 0 ? 5 : 19)) {
      case 0: return x + other;
      case 1: return other - x;
      case 2: return x * other;
      case 3: return dsl::unary<dsl::Relu>(x);
      case 4: return dice_.one_in(2) ? dsl::after(x, any()) : replayed(x, other);
      case 5:
      case 6: return reduced(x);
      case 7:
      case 8: return x - reduced(dice_.one_in(2) ? x : x * x);
      case 9:
      case 10: return product(x);
      case 11:
      case 12: return window();
      case 13: return dice_.one_in(3) ? sorted(x) : regrouped(x);
      case 14: return regrouped(x);
      default: return rearranged(x);
    }
  }

  dsl::Value reduced(dsl::Value x) {
    const int rank = x.rank();
    const dsl::AxisSet axes = dice_.one_in(2) ? 1U << (rank - 1) : dice_.below(1U << rank);
    const bool has_elements = dsl::reduced_shape(x.shape(), ~axes, false).is_static();
    // A maximum's derivative divides by its ties.
    if (has_elements && dice_.one_in(3))
      return dsl::stop_gradient(dsl::reduce(dsl::opcode<dsl::Max>, x, axes));
    return dsl::sum(x, axes);
  }

  /// A region that reads `outside`, applied twice.
  dsl::Value replayed(dsl::Value x, dsl::Value outside) {
    x = x + outside;
    const dsl::Value argument = dsl::placeholder(x.graph, x.type(), x.shape_id());
    dsl::Vector<dsl::NodeId> ends;
    ends.push(argument.id);
    ends.push((dsl::unary<dsl::Relu>(argument) - outside).id);
    const dsl::Value region = dsl::close_region(x.graph, ends, 1);
    for (int k = 0; k < 2; ++k) {
      dsl::Vector<dsl::NodeId> results;
      dsl::replay(region, &x.id, results);
      x.id = results.data[0];
    }
    return x;
  }

  dsl::Value sorted(dsl::Value x) {
    const dsl::Numbers axis{1, {dice_.below(x.rank())}};
    return dsl::values_at(x, dsl::sorted_positions<true>(x, axis, x.shape()), axis);
  }

  /// Splits an axis, or gives the shape of another value with as many elements.
  dsl::Value regrouped(dsl::Value x) {
    const dsl::Shape from = x.shape();
    const dsl::Shape parts{2, {dsl::fixed(dice_.between(1, 4)), dsl::fixed(-1)}};
    const dsl::Outcome split =
        dsl::unflatten_rule(x.graph->extents, from, {1, {dice_.below(from.rank)}}, parts);
    if (split.error == dsl::ShapeError::none && from.rank < 5 && dice_.one_in(2))
      return dsl::reshape(x, split.shape);
    const dsl::Value like = find(x, [&](const dsl::Shape& shape) {
      return shape != from &&
             dsl::reshape_rule(x.graph->extents, from, shape).error == dsl::ShapeError::none;
    });
    return dsl::reshape(x, like.shape()) + like;
  }

  dsl::Value product(dsl::Value x) {
    const auto fits = [&](const dsl::Shape& shape) {
      return dsl::matmul_rule(x.shape(), shape).error == dsl::ShapeError::none;
    };
    const dsl::Value right = find(x, fits);
    return fits(right.shape()) ? dsl::matmul(x, right) : -x;
  }

  dsl::Value window() {
    const dsl::Value x = find(values_[4], [&](const dsl::Shape& shape) {
      return shape.rank == 3 && shape.dims[1].is(channels_) && shape.dims[2].is_static() &&
             shape.dims[2].offset > 1;
    });
    const dsl::Numbers one{1, {1}};
    dsl::Settings settings{.padding = {1, {dsl::fixed(1)}}};
    if (dice_.one_in(3)) settings.stride = {1, {2}};
    if (dice_.one_in(2)) {
      const auto shape =
          dsl::unbiased_conv_rule(x.graph->extents, one, x.shape(), values_[0].shape(), settings)
              .shape;
      return dsl::conv(x, values_[0], settings, shape);
    }
    settings.kernel = {1, {dice_.between(2, 3)}};
    return dsl::max_pool(
        x, settings,
        dsl::pool_rule<dsl::option::dilation>(x.graph->extents, one, x.shape(), settings).shape);
  }

  dsl::Value rearranged(dsl::Value x) {
    const dsl::Shape shape = x.shape();
    const dsl::Numbers axis{1, {dice_.below(shape.rank)}};
    const dsl::Numbers pair{2, {axis.items[0], dice_.below(shape.rank)}};
    const dsl::Numbers walk{2, {axis.items[0], dice_.between(1, 2)}};
    const dsl::Outcome flat = dsl::flatten_rule(x.graph->extents, shape, pair);
    switch (dice_.below(5)) {
      case 0: return dsl::transpose(x, pair);
      case 1: return flat.error == dsl::ShapeError::none ? dsl::reshape(x, flat.shape) : x;
      case 2:
        return shape.dims[axis.items[0]].offset > 1 && shape.dims[axis.items[0]].is_static()
                   ? dsl::slice(x, walk, {2, {dsl::fixed(1), dsl::fixed(dsl::slice_end)}})
                   : x;
      case 3: return dsl::flip(x, axis);
      default: break;
    }
    const dsl::Value parts[] = {x,
                                find(x, [&](const dsl::Shape& other) { return other == shape; })};
    return dsl::concat(axis, parts, 2);
  }

  void add_gradients(dsl::NodeId first, const dsl::Vector<dsl::NodeId>& variables) {
    const dsl::Value loss =
        dsl::sum_to(values_.back(), dsl::empty_list) + dsl::sum_to(any(), dsl::empty_list);
    dsl::Sweep sweep(&function_.graph, first, function_.graph.nodes.size, variables.data,
                     variables.size);
    sweep.seed(loss, dsl::number(loss, 1));
    sweep.reverse();
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      values_.push_back(inputs_[k] - sweep.derivative(values_[k]));
    }
  }

  void choose_outputs() {
    for (Index k = dice_.between(1, 3); k > 0; --k) function_.results.push(any().id);
    function_.frozen_inputs = dice_.one_in(3) ? 3 : 0;
    for (std::size_t k = function_.frozen_inputs; k < inputs_.size(); ++k) {
      const auto alike = [&](const dsl::Shape& shape) { return shape == inputs_[k].shape(); };
      if (dice_.one_in(2)) function_.updates.data[k] = find(inputs_[k], alike).id;
      if (k >= main_inputs && !dice_.one_in(8))
        function_.updates.data[k] = (inputs_[k] * 2 - find(inputs_[k], alike)).id;
    }
  }

  dsl::Function& function_;
  Dice& dice_;
  Index channels_ = 0;
  std::vector<dsl::Value> inputs_;
  std::vector<dsl::Value> values_;
};

}  // namespace test
