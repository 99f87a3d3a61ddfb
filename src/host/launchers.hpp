// The host's families of launchers. Each gives null for a step that is not its own.
#pragma once

#include <etch/kernels/host/epilogue.hpp>

#include "../runtime/launcher.hpp"

namespace etch::detail {

/// What one band of a chain should touch, to stay in the second-level cache. Only tests change it.
inline Index band_bytes = Index{384} << 10;

/// The loop that a product runs on its result, if it has one.
class EpilogueLoop {
 public:
  EpilogueLoop(const Step& step, const void* const* kernels);

  void bind(const Geometry& geometry);
  [[nodiscard]] host::Epilogue on(Operands operands) const;

 private:
  const Step& step_;
  host::Loop loop_;
};

/// Whether the work is a convolution whose input was left row-major.
inline bool reads_planes(const Program& program, const Work& work) {
  const View& input = program.nominal_views[work.inputs[0]];
  return work.kind == Work::Kind::primitive && is_one_of<dsl::Conv>(program.node(work.node)) &&
         !input.is_dense(channels_last(input.rank));
}

/// The loop of a fused group or a copy, not yet planned.
host::Loop make_loop(const Work& work, const void* const* kernels);

std::unique_ptr<Launcher> make_loop_launcher(const Program& program, const Step& step,
                                             const void* const* kernels);
std::unique_ptr<Launcher> make_chain_launcher(const Program& program, std::span<const Step> steps,
                                              const void* const* kernels);
std::unique_ptr<Launcher> make_product_launcher(const Program& program, const Step& step,
                                                const void* const* kernels, bool allows_winograd);
/// For the steps that have a plain kernel beside the fast one.
std::unique_ptr<Launcher> make_reference_launcher(const Program& program, const Step& step,
                                                  const void* const* kernels);
std::unique_ptr<Launcher> make_plain_launcher(const Program& program, const Work& work);

}  // namespace etch::detail
