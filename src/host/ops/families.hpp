// The host's entries for the primitives, a file for each family.
#pragma once

#include "../backend.hpp"

namespace etch::detail::host_ops {

std::span<const Kernel> attention();
std::span<const Kernel> axes();
std::span<const Kernel> quantized();
std::span<const Kernel> products();
std::span<const Kernel> sources();
std::span<const Kernel> stripes();
std::span<const Kernel> windows();

/// Plain kernels for the products, attention and the max pools.
std::span<const Kernel> reference();

Contract matmul_contract(const Program& program, const dsl::Node& node);
Contract conv_contract(const Program& program, const dsl::Node& node);
Contract input_gradient_contract(const Program& program, const dsl::Node& node);
Contract weight_gradient_contract(const Program& program, const dsl::Node& node);
Contract pool_contract(const Program& program, const dsl::Node& node);

/// Whether the work is a convolution that reads a row-major image.
bool reads_planes(const Program& program, const Work& work);

}  // namespace etch::detail::host_ops
