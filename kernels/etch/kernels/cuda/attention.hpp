#pragma once

#include <etch/kernels/attention.hpp>
#include <etch/kernels/cuda/context.hpp>

namespace etch::detail::cuda {

/// Its real arrays all have the query's type, `float` or `double`.
void attention(const Context& context, const AttentionCall& call);

Index attention_gradient_scratch_bytes(const AttentionCall& call);
void attention_gradient(const Context& context, const AttentionCall& call, std::byte* scratch);

}  // namespace etch::detail::cuda
