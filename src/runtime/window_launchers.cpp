// The steps that slide a window without weights: max pooling, unfold and fold, and axis maps.
#include "window_launchers.hpp"

#include <etch/kernels/host/map_axis.hpp>
#include <etch/kernels/host/pool.hpp>
#include <etch/kernels/host/unfold.hpp>

namespace etch::detail {
namespace {

using dsl::opcode;

template <class T>
class PoolLauncher final : public PrimitiveLauncher<T> {
 public:
  using PrimitiveLauncher<T>::PrimitiveLauncher;

  Index bind(const Geometry& geometry) override {
    window_ = window_of(geometry, this->work().node);
    constexpr int digits = std::numeric_limits<T>::digits;  // a choice is held in a `T`
    if (window_.taps() > Index{1} << digits) {
      throw Error("max_pool: a window of " + std::to_string(window_.taps()) +
                  " cells passes the limit of 2^" + std::to_string(digits) + "; use amax");
    }
    return 0;
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    using Pool = host::MaxPool<T>;
    T* const operands[] = {this->at(data, 0), this->at(data, 1), this->at(data, 2)};
    if (this->op() == opcode<dsl::PoolChoose>) {
      Pool::choose(window_, operands[0], operands[1], operands[2], workspace.threads);
    } else {
      const auto kernel = this->op() == opcode<dsl::PoolPick> ? Pool::pick : Pool::place;
      kernel(window_, operands[0], operands[1], operands[2], workspace.threads);
    }
  }

 private:
  Window window_;
};

template <class T>
class UnfoldLauncher final : public PrimitiveLauncher<T> {
 public:
  using PrimitiveLauncher<T>::PrimitiveLauncher;

  Index bind(const Geometry& geometry) override {
    window_ = window_of(geometry, this->work().node);
    return 0;
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    const auto kernel =
        this->op() == opcode<dsl::Unfold> ? host::Columns<T>::unfold : host::Columns<T>::fold;
    kernel(window_, this->at(data, 0), this->at(data, 1), workspace.threads);
  }

 private:
  Window window_;
};

/// The operand and the result are dense in one order, whichever that is.
template <class T>
class MapLauncher final : public PrimitiveLauncher<T> {
 public:
  using PrimitiveLauncher<T>::PrimitiveLauncher;

  Index bind(const Geometry& geometry) override {
    const Program& program = geometry.program;
    const Work& work = this->work();
    const auto [axis, map] =
        dsl::read_axis_map(program.plan.words, program.node(work.node).attribute);
    const View& result = geometry.views[work.outputs[0]];
    shape_ = around(result, axis, program.buffer_of(work.outputs[0]).order);
    map_ = map;
    map_.axis.input = geometry.views[work.inputs[0]].sizes[axis];
    map_.axis.output = result.sizes[axis];
    if (transposed()) std::swap(map_.axis.input, map_.axis.output);
    if (map_.axis.input < map_.shortest_input()) {
      throw_too_short(op_of(map_.rule), geometry.bindings);
    }
    return 0;
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    host::map_axis<T>(map_, transposed(), shape_.outer, shape_.inner, this->at(data, 0),
                      this->at(data, 1), workspace.threads);
  }

 private:
  static const char* op_of(AxisMap::Rule rule) {
    if (rule <= AxisMap::Rule::padded_average) return "avg_pool";
    return rule < AxisMap::Rule::reflect ? "interpolate" : "pad";
  }
  [[nodiscard]] bool transposed() const { return this->op() == opcode<dsl::UnmapAxis>; }

  AxisMap map_;
  AxisShape shape_;
};

}  // namespace

Window window_of(const Geometry& geometry, dsl::NodeId id) {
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

std::unique_ptr<Launcher> make_window_launcher(const Program& program, const Step& step) {
  switch (program.node(step.work.node).op) {
    case opcode<dsl::PoolChoose>:
    case opcode<dsl::PoolPick>:
    case opcode<dsl::PoolPlace>: return make_for_reals<PoolLauncher>(program, step);
    case opcode<dsl::Unfold>:
    case opcode<dsl::Fold>: return make_for_reals<UnfoldLauncher>(program, step);
    case opcode<dsl::MapAxis>:
    case opcode<dsl::UnmapAxis>: return make_for_reals<MapLauncher>(program, step);
    default: return nullptr;
  }
}

}  // namespace etch::detail
