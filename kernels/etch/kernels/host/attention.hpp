// Attention and its gradient for float and double, in memory that is linear in the lengths. With
// floats, the query, the key, the value and the output's gradient may be stored in 16 bits.
#pragma once

#include <etch/kernels/attention.hpp>
#include <etch/kernels/host/parallel.hpp>

namespace etch::detail::host {

template <class T>
struct Attention {
  static Index scratch_bytes(const AttentionCall& call, int threads);
  static void run(const AttentionCall& call, const Workspace& workspace);
};

template <class T>
struct AttentionGradient {
  static Index scratch_bytes(const AttentionCall& call, int threads);
  static void run(const AttentionCall& call, const Workspace& workspace);
};

}  // namespace etch::detail::host
