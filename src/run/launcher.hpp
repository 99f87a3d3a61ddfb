// A step as a call of a kernel.
#pragma once

#include <etch/kernels/host/parallel.hpp>
#include <memory>

#include "geometry.hpp"

namespace etch::detail {

/// The first element of each input and output of a step, work by work.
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

  /// Whether it serves these sizes. Only one for bands may not, and its loops then run one by one.
  [[nodiscard]] virtual bool applies() const { return true; }

  /// Forgets the largest sizes so far, if it has kept room for them.
  virtual void shrink() {}

  /// Those of floats or doubles that its products take on the host, at the sizes last bound.
  [[nodiscard]] virtual double multiply_adds() const { return 0; }

  /// For a loop: the text of each kernel of its body.
  [[nodiscard]] virtual std::vector<std::string> inner_kernels() const { return {}; }

  virtual void run(Operands operands, const Workspace& workspace) const = 0;
};

// What follows is for the back ends' entries.

using dsl::opcode;

inline DType operand_type(const Program& program, const Step& step) {
  return program.node_of(step.works[0].inputs[0]).type;
}

inline DType result_type(const Program& program, const Step& step) {
  return program.node(step.works[0].node).type;
}

struct NoScratch {
  Index operator()(const auto& /*shape*/) const { return 0; }
};

/// A launcher that takes a shape from `shape_of`, and calls `run(shape, operands, workspace)`.
/// `scratch_bytes` takes the shape, and then the number of threads if it needs that.
template <class Shape, class Run, class Scratch = NoScratch>
LauncherPointer launcher_of(const Step& step, Shape (*shape_of)(const Geometry&, const Work&),
                            Run run, Scratch scratch_bytes = {}) {
  class Plain final : public Launcher {
   public:
    Plain(const Work& work, decltype(shape_of) find, Run run, Scratch scratch)
        : work_(work), shape_of_(find), run_(std::move(run)), scratch_bytes_(scratch) {}

    Index bind(const Geometry& geometry) override {
      shape_ = shape_of_(geometry, work_);
      if constexpr (std::is_invocable_v<Scratch, Shape>) {
        return scratch_bytes_(shape_);
      } else {
        return scratch_bytes_(shape_, geometry.threads);
      }
    }

    [[nodiscard]] double multiply_adds() const override {
      if constexpr (requires { shape_.multiply_adds(); }) return shape_.multiply_adds();
      return 0;
    }

    void run(Operands operands, const Workspace& workspace) const override {
      run_(shape_, operands, workspace);
    }

   private:
    const Work& work_;
    decltype(shape_of) shape_of_;
    Run run_;
    Scratch scratch_bytes_;
    Shape shape_{};
  };
  return std::make_unique<Plain>(step.works[0], shape_of, std::move(run), scratch_bytes);
}

/// The same, where `run` first takes a zero of the result's type, one of `RealTypes`.
template <class Shape, class Run, class Scratch = NoScratch>
LauncherPointer real_launcher(const Program& program, const Step& step,
                              Shape (*shape_of)(const Geometry&, const Work&), Run run,
                              Scratch scratch_bytes = {}) {
  const auto typed = [run, type = result_type(program, step)](const Shape& shape, Operands operands,
                                                              const Workspace& workspace) {
    RealTypes::visit(type, [&](auto zero) { run(zero, shape, operands, workspace); });
  };
  return launcher_of(step, shape_of, typed, scratch_bytes);
}

/// Makes an `Of<T>` for the result's type, one of `RealTypes`.
template <template <class> class Of>
LauncherPointer for_reals(const Program& program, const Step& step) {
  return RealTypes::visit(result_type(program, step), [&]<class T>(T) -> LauncherPointer {
    return std::make_unique<Of<T>>(program, step);
  });
}

}  // namespace etch::detail
