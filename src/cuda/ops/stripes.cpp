// Concatenation and padding.
#include <etch/kernels/cuda/loop.hpp>

#include "families.hpp"

namespace etch::detail::cuda::ops {
namespace {

LauncherPointer copy_stripes(const Program& program, const Step& step) {
  const auto run = [&c = context_of(program), count = step.works[0].inputs.size()](
                       const Stripes& stripes, Operands x, const Workspace&) {
    std::byte* output = x[count];
    fill_with_zeros(c, output, stripes.zeroed_bytes);
    for (std::size_t k = 0; k < count; ++k) {
      std::byte* const ends[] = {x[k], output + stripes.parts[k].offset};
      run_loop(nullptr, {plan_loop(stripes.parts[k].copy), ends, nullptr, nullptr, c.stream});
    }
  };
  return launcher_of(step, stripes_of, run);
}

constexpr Kernel entries[] = {
    {opcode<dsl::Pad>, AllTypes::has, any_strides, copy_stripes},
    {opcode<dsl::Concat>, AllTypes::has, any_strides, copy_stripes},
};

}  // namespace

std::span<const Kernel> stripes() { return entries; }

}  // namespace etch::detail::cuda::ops
