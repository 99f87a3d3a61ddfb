// A step as a call of a kernel, and a back end as a source of such calls.
#pragma once

#include <etch/kernels/host/parallel.hpp>
#include <memory>

#include "shapes.hpp"

namespace etch::detail {

/// The first element of each input and output of a step, and then the same for its epilogue.
struct Operands {
  std::byte* const* data;

  /// Converts to whatever pointer a kernel takes.
  struct Address {
    std::byte* bytes;

    template <class T>
    operator T*() const {
      return reinterpret_cast<T*>(bytes);
    }
  };

  Address operator[](std::size_t k) const { return {data[k]}; }
};

using host::Workspace;

class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  /// Takes new sizes, and gives the scratch bytes that `run` needs.
  virtual Index bind(const Geometry& geometry) = 0;

  /// The size of the first output, where its shape does not tell.
  [[nodiscard]] virtual std::optional<Index> output_bytes() const { return std::nullopt; }

  /// Whether it serves these sizes. Only a chain's may not, and its steps then run one by one.
  [[nodiscard]] virtual bool applies() const { return true; }

  virtual void run(Operands operands, const Workspace& workspace) const = 0;
};

/// A launcher that takes a shape from `shape_of`, and calls `run(shape, operands, workspace)`.
template <class Shape, class Run>
std::unique_ptr<Launcher> launcher_of(
    const Work& work, Shape (*shape_of)(const Geometry&, const Work&), Run run,
    Index (*scratch_bytes)(const std::type_identity_t<Shape>&) = nullptr) {
  class Plain final : public Launcher {
   public:
    Plain(const Work& work, decltype(shape_of) find, Run run, decltype(scratch_bytes) scratch)
        : work_(work), shape_of_(find), run_(run), scratch_bytes_(scratch) {}

    Index bind(const Geometry& geometry) override {
      shape_ = shape_of_(geometry, work_);
      return scratch_bytes_ == nullptr ? 0 : scratch_bytes_(shape_);
    }

    void run(Operands operands, const Workspace& workspace) const override {
      run_(shape_, operands, workspace);
    }

   private:
    const Work& work_;
    decltype(shape_of) shape_of_;
    Run run_;
    decltype(scratch_bytes) scratch_bytes_;
    Shape shape_{};
  };
  return std::make_unique<Plain>(work, shape_of, run, scratch_bytes);
}

/// Calls `make` with a zero of the step's type, which is float or double.
template <class Make>
std::unique_ptr<Launcher> for_reals(const Program& program, const Work& work, const Make& make) {
  if (program.node(work.node).type == DType::f32) return make(float{});
  return make(double{});
}

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual Target target() const = 0;

  /// A launcher refers to its step. `kernels` are those of the plan. Null if it has none.
  [[nodiscard]] virtual std::unique_ptr<Launcher> launcher(const Program& program, const Step& step,
                                                           const void* const* kernels) const = 0;

  /// The same for a chain of steps, whose operands it takes one after another.
  [[nodiscard]] virtual std::unique_ptr<Launcher> chain_launcher(
      const Program& /*program*/, std::span<const Step> /*steps*/,
      const void* const* /*kernels*/) const {
    return nullptr;
  }

  // These two serve the trace and the check for NaNs.
  virtual void wait() const = 0;
  virtual void read(std::byte* to, const std::byte* from, Index bytes) const = 0;
};

}  // namespace etch::detail
