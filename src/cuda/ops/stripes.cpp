// Concatenation, padding, and the slices whose start is data.
#include <etch/kernels/cuda/copy.hpp>
#include <etch/kernels/cuda/placed_slice.hpp>

#include "../loops.hpp"
#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

LauncherPointer copy_stripes(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program), count = step.works[0].inputs.size()](
                       const Stripes& stripes, Operands x, const Workspace&) {
    std::byte* output = x[count];
    fill_with_zeros(c, output, stripes.zeroed_bytes);
    for (std::size_t k = 0; k < count; ++k)
      Copy(stripes.parts[k].copy).run(c.stream, x[k], output + stripes.parts[k].offset);
  };
  return launcher_of(step, stripes_of, run);
}

LauncherPointer take(const Program& program, const Step& step) {
  return launcher_of(
      step, placed_slice_of,
      [&c = context_of(program)](const PlacedSlice& slice, Operands x, const Workspace&) {
        take_slice(c, slice, x[0], x[1], x[2]);
      });
}

LauncherPointer update(const Program& program, const Step& step) {
  return launcher_of(step, placed_slice_of,
                     [&c = context_of(program), guard = guard_of(program, step)](
                         const PlacedSlice& slice, Operands x, const Workspace&) {
                       update_slice(c, slice, x[0], x[1], x[2], x[3], guard);
                     });
}

Contract update_contract(const Program& /*program*/, const dsl::Node& /*node*/) {
  return {.overwrites = 0, .heeds_failure = true};
}

constexpr Kernel entries[] = {
    {opcode<dsl::Pad>, AllTypes::has, any_strides, copy_stripes},
    {opcode<dsl::Concat>, AllTypes::has, any_strides, copy_stripes},
    {opcode<dsl::TakeSlice>, AllTypes::has, all_row_major, take},
    {opcode<dsl::UpdateSlice>, AllTypes::has, update_contract, update},
};

}  // namespace

std::span<const Kernel> stripes() { return entries; }

}  // namespace etch::detail::cuda::ops
