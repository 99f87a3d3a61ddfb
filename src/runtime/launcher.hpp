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

/// A launcher refers to its step. `kernels` are those of the plan.
std::unique_ptr<Launcher> make_launcher(const Program& program, const Step& step,
                                        const host::TileKernel* const* kernels);

// The families that it chooses from. Each gives null for a step that is not its own.
std::unique_ptr<Launcher> make_loop_launcher(const Program& program, const Step& step,
                                             const host::TileKernel* const* kernels);
std::unique_ptr<Launcher> make_product_launcher(const Program& program, const Step& step,
                                                const host::TileKernel* const* kernels);
std::unique_ptr<Launcher> make_axis_launcher(const Program& program, const Step& step);

}  // namespace etch::detail
