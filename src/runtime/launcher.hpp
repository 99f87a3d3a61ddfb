// A step as a call of a host kernel.
#pragma once

#include <etch/kernels/host/parallel.hpp>
#include <etch/kernels/host/tile.hpp>
#include <memory>

#include "program.hpp"

namespace etch::detail {

/// What is known once a call's sizes are.
struct Geometry {
  const Program& program;
  const Bindings& bindings;
  const std::vector<View>& views;  // of each array
  int threads;

  [[nodiscard]] View sizes(dsl::NodeId node) const {
    return sizes_view(program.shape(node), bindings);
  }
};

class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  /// Takes new sizes, and gives the scratch bytes that `run` needs. Allocates only the first time.
  virtual Index bind(const Geometry& geometry) = 0;

  /// The size of the first output, where its shape does not tell.
  [[nodiscard]] virtual std::optional<Index> output_bytes() const { return std::nullopt; }

  /// `data` has the first element of each input and output, and then the same for the epilogue.
  virtual void run(std::byte* const* data, const host::Workspace& workspace) const = 0;
};

/// The base of the launchers of one primitive on elements of type `T`.
template <class T>
class PrimitiveLauncher : public Launcher {
 public:
  PrimitiveLauncher(const Program& program, const Step& step)
      : work_(step.work), op_(program.node(step.work.node).op) {}

 protected:
  static T* at(std::byte* const* data, int operand) { return reinterpret_cast<T*>(data[operand]); }

  [[nodiscard]] const Work& work() const { return work_; }
  [[nodiscard]] dsl::Opcode op() const { return op_; }

 private:
  const Work& work_;
  dsl::Opcode op_;
};

/// The member of a family that suits a step on floats or doubles.
template <template <class> class Family, class... Rest>
std::unique_ptr<Launcher> make_for_reals(const Program& program, const Step& step, Rest... rest) {
  if (program.node(step.work.node).type == DType::f32) {
    return std::make_unique<Family<float>>(program, step, rest...);
  }
  return std::make_unique<Family<double>>(program, step, rest...);
}

[[noreturn]] inline void throw_too_short(const char* op, const Bindings& bindings) {
  throw Error(std::string(op) + ": with " + bindings.text() + ", the input is too short");
}

/// A launcher refers to its step. `kernels` are those of the plan.
std::unique_ptr<Launcher> make_launcher(const Program& program, const Step& step,
                                        const host::TileKernel* const* kernels);

// The families that it chooses from. Each gives null for a step that is not its own.
std::unique_ptr<Launcher> make_loop_launcher(const Program& program, const Step& step,
                                             const host::TileKernel* const* kernels);
std::unique_ptr<Launcher> make_product_launcher(const Program& program, const Step& step,
                                                const host::TileKernel* const* kernels);
std::unique_ptr<Launcher> make_window_launcher(const Program& program, const Step& step);
std::unique_ptr<Launcher> make_axis_launcher(const Program& program, const Step& step);

}  // namespace etch::detail
