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
    const dsl::NodeId first = function.graph.nodes.size;
    dsl::Vector<dsl::NodeId> variables;
    for (const dsl::Value input : inputs_) {
      values_.push_back(dsl::variable(input));
      variables.push(values_.back().id);
    }
    for (Index k = dice.between(2, 14); k > 0; --k) values_.push_back(grow());
    if (dice.one_in(2)) add_gradients(first, variables);
    choose_outputs();
  }

 private:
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
    switch (dice_.below(x.rank() == 0 ? 4 : 12)) {
      case 0: return x + other;
      case 1: return other - x;
      case 2: return x * other;
      case 3: return dsl::unary<dsl::Relu>(x);
      case 4: return dsl::sum(x, dice_.below(1U << x.rank()));
      case 5: return product(x);
      case 6:
      case 7: return window();
      default: return rearranged(x);
    }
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
    dsl::Settings settings{.padding = one};
    if (dice_.one_in(3)) settings.stride = {1, {2}};
    if (dice_.one_in(2)) {
      const auto shape =
          dsl::unbiased_conv_rule(one, x.shape(), values_[0].shape(), settings).shape;
      return dsl::conv(x, values_[0], settings, shape);
    }
    settings.kernel = {1, {dice_.between(2, 3)}};
    return dsl::max_pool(x, settings,
                         dsl::pool_rule<dsl::option::dilation>(one, x.shape(), settings).shape);
  }

  dsl::Value rearranged(dsl::Value x) {
    const dsl::Shape shape = x.shape();
    const dsl::Numbers axis{1, {dice_.below(shape.rank)}};
    const dsl::Numbers pair{2, {axis.items[0], dice_.below(shape.rank)}};
    const dsl::Numbers range{4, {axis.items[0], 1, dsl::slice_end, dice_.between(1, 2)}};
    const dsl::Outcome flat = dsl::flatten_rule(shape, pair);
    switch (dice_.below(5)) {
      case 0: return dsl::transpose(x, pair);
      case 1: return flat.error == dsl::ShapeError::none ? dsl::reshape(x, flat.shape) : x;
      case 2:
        return shape.dims[axis.items[0]].offset > 1 && shape.dims[axis.items[0]].is_static()
                   ? dsl::slice(x, range)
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
    }
  }

  dsl::Function& function_;
  Dice& dice_;
  Index channels_ = 0;
  std::vector<dsl::Value> inputs_;
  std::vector<dsl::Value> values_;
};

}  // namespace test
