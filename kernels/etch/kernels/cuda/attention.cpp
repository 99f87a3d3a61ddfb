#include <etch/kernels/cuda/attention.hpp>

namespace etch::detail::cuda {

Index attention_scratch_bytes(const AttentionCall& call) { return decoding_scratch_bytes(call); }

void attention(const AttentionRun& run) {
  if (suits_decoding(run.call)) return attend_to_decode(run);
  (suits_tensor_cores(run, false) ? attend_on_tensor_cores : attend_plainly)(run, false);
}

Index attention_gradient_scratch_bytes(const AttentionCall& call) {
  return call.heads() * call.queries * call.output.element_bytes;
}

void attention_gradient(const AttentionRun& run) {
  (suits_tensor_cores(run, true) ? attend_on_tensor_cores : attend_plainly)(run, true);
}

}  // namespace etch::detail::cuda
