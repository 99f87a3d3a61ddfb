#include "counter.hpp"

#include <cuda_runtime_api.h>

namespace {
thread_local test::Calls calls;
}

test::Calls test::count_calls(const std::function<void()>& work) {
  calls = {};
  work();
  return calls;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses,
// readability-identifier-naming)
#define WRAP(name, effect, parameters, arguments)   \
  extern "C" cudaError_t __real_##name parameters;  \
  extern "C" cudaError_t __wrap_##name parameters { \
    effect;                                         \
    return __real_##name arguments;                 \
  }

// clang-format off
WRAP(cudaMalloc, ++calls.allocations, (void** p, size_t n), (p, n))
WRAP(cudaMallocAsync, ++calls.allocations, (void** p, size_t n, cudaStream_t s), (p, n, s))
WRAP(cudaMallocFromPoolAsync, ++calls.allocations, (void** p, size_t n, cudaMemPool_t pool, cudaStream_t s), (p, n, pool, s))
WRAP(cudaHostAlloc, ++calls.allocations, (void** p, size_t n, unsigned flags), (p, n, flags))
WRAP(cudaFree, ++calls.allocations, (void* p), (p))
WRAP(cudaFreeAsync, ++calls.allocations, (void* p, cudaStream_t s), (p, s))
WRAP(cudaDeviceSynchronize, ++calls.waits, (), ())
WRAP(cudaStreamSynchronize, ++calls.waits, (cudaStream_t s), (s))
WRAP(cudaEventSynchronize, ++calls.waits, (cudaEvent_t e), (e))
WRAP(cudaMemcpy, ++calls.waits, (void* to, const void* from, size_t n, cudaMemcpyKind kind), (to, from, n, kind))
WRAP(cudaMemcpyAsync, calls.copied_bytes += n, (void* to, const void* from, size_t n, cudaMemcpyKind kind, cudaStream_t s), (to, from, n, kind, s))
WRAP(cudaGraphLaunch, ++calls.graph_launches, (cudaGraphExec_t graph, cudaStream_t s), (graph, s))
WRAP(cudaStreamBeginCapture, ++calls.captures, (cudaStream_t s, cudaStreamCaptureMode mode), (s, mode))
// clang-format on
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses,
// readability-identifier-naming)
