#include "backend.hpp"

#include <algorithm>

#include "../run/repeat.hpp"
#include "loops.hpp"
#include "ops/families.hpp"

namespace etch::detail {

HostBackend::HostBackend(const Placement& placement)
    : Backend({.loops_transpose = true,
               .alignment = 64,
               .assigns_scalars_last = true,
               .only_loops_assign = false,
               .runs_on_threads = true,
               .overlaps_steps = false}),
      allows_winograd(!placement.direct_convolution),
      band_bytes(placement.band_bytes) {}

const Kernel* HostBackend::find(dsl::Opcode op, DType type) const {
  using namespace host_ops;
  const Kernel* plain = uses_reference ? find_kernel({reference()}, op, type) : nullptr;
  if (plain != nullptr) return plain;
  return find_kernel(
      {products(), quantized(), attention(), windows(), axes(), stripes(), sources(), repeats()},
      op, type);
}

LauncherPointer HostBackend::loop_launcher(const Program& program, const Step& step) const {
  return step.is_batch ? make_batch_launcher(program, step)
                       : make_stages_launcher(program, step.works);
}

LauncherPointer HostBackend::band_launcher(const Program& program,
                                           std::span<const Step> steps) const {
  std::vector<const Work*> works;
  for (const Step& step : steps) {
    for (const Work& work : step.works) works.push_back(&work);
  }
  return uses_reference ? nullptr : make_band_launcher(program, works);
}

void HostBackend::read(std::byte* to, const std::byte* from, Index bytes) const {
  std::copy_n(from, bytes, to);
}

}  // namespace etch::detail
