// Attention and its gradient, in memory that grows with the queries and not with the scores.
//
// The inputs of floats may lie in 16 bits, but for a mask. All results are `float`, or all real
// arrays are `double`.
#pragma once

#include <etch/kernels/attention.hpp>
#include <etch/kernels/cuda/context.hpp>

namespace etch::detail::cuda {

/// The counters that `attention` needs.
inline constexpr Index attention_arrivals = 4096;

struct AttentionRun {
  const AttentionCall& call;
  /// Whether the weights may be rounded to the operands' 16 bits, as tensor cores need them.
  bool may_round;
  cudaStream_t stream;
  std::byte* scratch;
  unsigned* arrivals;  // as in `LoopCall`
};

Index attention_scratch_bytes(const AttentionCall& call);
void attention(const AttentionRun& run);

Index attention_gradient_scratch_bytes(const AttentionCall& call);
void attention_gradient(const AttentionRun& run);

// Those choose among the following.

// attention_plain.cu: any call, by multiplications and additions in full precision.
void attend_plainly(const AttentionRun& run, bool differentiates);

// attention_tensor_cores.cu: 16-bit heads of up to 128 features.
bool suits_tensor_cores(const AttentionRun& run, bool differentiates);
void attend_on_tensor_cores(const AttentionRun& run, bool differentiates);

// attention_decode.cu: the few queries of a step of decoding.
Index decoding_scratch_bytes(const AttentionCall& call);
bool suits_decoding(const AttentionCall& call);
void attend_to_decode(const AttentionRun& run);

}  // namespace etch::detail::cuda
