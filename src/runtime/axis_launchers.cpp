// The steps on row-major arrays: those along one axis, row lookups, the index check, and random
// numbers.
#include <etch/kernels/host/axis.hpp>
#include <etch/kernels/host/random_fill.hpp>
#include <etch/kernels/host/rows.hpp>

#include "launcher.hpp"

namespace etch::detail {
namespace {

using dsl::opcode;

std::int64_t* integers(std::byte* data) { return reinterpret_cast<std::int64_t*>(data); }

class AxisLauncher final : public Launcher {
 public:
  AxisLauncher(const Program& program, const Work& work)
      : work_(work), node_(program.node(work.node)), type_(program.node_of(work.inputs[0]).type) {}

  Index bind(const Geometry& geometry) override {
    const auto axis = static_cast<int>(node_.attribute / (node_.op == opcode<dsl::Cumsum> ? 2 : 1));
    const bool scatters = node_.op == opcode<dsl::ScatterAdd>;
    shape_ = around(geometry.views[scatters ? work_.outputs[0] : work_.inputs[0]], axis);
    picks_ = geometry.views[work_.inputs.back()].sizes[axis];
    return 0;
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    if (node_.op == opcode<dsl::Argmax>) {
      host::argmax(type_, shape_, data[0], integers(data[1]), workspace.threads);
    } else if (node_.op == opcode<dsl::Cumsum>) {
      host::cumsum(type_, shape_, node_.attribute % 2 == 1, data[0], data[1], workspace.threads);
    } else {
      const auto kernel = node_.op == opcode<dsl::Gather> ? host::gather : host::scatter_add;
      kernel(type_, shape_, picks_, data[0], integers(data[1]), data[2], workspace.threads);
    }
  }

 private:
  const Work& work_;
  dsl::Node node_;
  DType type_;
  AxisShape shape_;
  Index picks_ = 0;
};

template <class T>
class RowsLauncher final : public PrimitiveLauncher<T> {
 public:
  using PrimitiveLauncher<T>::PrimitiveLauncher;

  Index bind(const Geometry& geometry) override {
    const Work& work = this->work();
    const View& table = geometry.views[takes() ? work.inputs[0] : work.outputs[0]];
    shape_ = {table.sizes[0], table.sizes[1], geometry.views[work.inputs[1]].count()};
    return 0;
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    const auto kernel = takes() ? host::Rows<T>::take : host::Rows<T>::add;
    kernel(shape_, this->at(data, 0), integers(data[1]), this->at(data, 2), workspace.threads);
  }

 private:
  [[nodiscard]] bool takes() const { return this->op() == opcode<dsl::TakeRows>; }

  host::RowLookup shape_;
};

/// The schedule puts every check before the first write to an argument, so it can throw at once.
class CheckLauncher final : public Launcher {
 public:
  CheckLauncher(const Program& program, const Work& work)
      : work_(work), check_(program.plan.shape(program.node(work.node).attribute)) {}

  Index bind(const Geometry& geometry) override {
    count_ = geometry.views[work_.outputs[0]].count();
    limit_ = geometry.bindings(check_.dims[0]);
    return 0;
  }

  void run(std::byte* const* data, const host::Workspace& /*workspace*/) const override {
    const auto outside = host::clamp_indices(integers(data[0]), count_, limit_, integers(data[1]));
    if (!outside) return;
    const std::string fault = std::to_string(*outside) + " is out of range for ";
    const std::string limit = std::to_string(limit_);
    switch (static_cast<dsl::IndexRole>(check_.dims[1].offset)) {
      case dsl::IndexRole::gather:
        throw Error("gather: index " + fault + "an axis of size " + limit);
      case dsl::IndexRole::class_label:
        throw Error("cross_entropy: label " + fault + limit + " classes");
      case dsl::IndexRole::embedding: throw Error("embedding: index " + fault + limit + " rows");
      case dsl::IndexRole::one_hot: throw Error("one_hot: label " + fault + limit + " classes");
    }
  }

 private:
  const Work& work_;
  dsl::Shape check_;
  Index count_ = 0;
  Index limit_ = 0;
};

class RandomLauncher final : public Launcher {
 public:
  RandomLauncher(const Program& program, const Work& work)
      : work_(work), node_(program.node(work.node)) {}

  Index bind(const Geometry& geometry) override {
    count_ = geometry.views[work_.outputs[0]].count();
    return 0;
  }

  void run(std::byte* const* data, const host::Workspace& workspace) const override {
    host::random_fill(node_.type, static_cast<Distribution>(node_.attribute), *integers(data[0]),
                      *integers(data[1]), data[2], count_, workspace.threads);
  }

 private:
  const Work& work_;
  dsl::Node node_;
  Index count_ = 0;
};

}  // namespace

std::unique_ptr<Launcher> make_axis_launcher(const Program& program, const Step& step) {
  switch (program.node(step.work.node).op) {
    case opcode<dsl::Argmax>:
    case opcode<dsl::Cumsum>:
    case opcode<dsl::Gather>:
    case opcode<dsl::ScatterAdd>: return std::make_unique<AxisLauncher>(program, step.work);
    case opcode<dsl::TakeRows>:
    case opcode<dsl::AddRows>: return make_for_reals<RowsLauncher>(program, step);
    case opcode<dsl::CheckIndex>: return std::make_unique<CheckLauncher>(program, step.work);
    case opcode<dsl::Random>: return std::make_unique<RandomLauncher>(program, step.work);
    default: return nullptr;
  }
}

}  // namespace etch::detail
