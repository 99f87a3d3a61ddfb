#include <etch/kernels/cuda/context.hpp>
#include <limits>

namespace etch::detail::cuda {

void launch(const void* kernel, const LaunchSize& size, cudaStream_t stream,
            const void* arguments) {
  constexpr Index usual_shared_bytes = Index{48} << 10;  // more must be asked for
  if (size.blocks == 0 || size.blocks_y == 0 || size.blocks_z == 0) return;
  if (size.blocks > std::numeric_limits<int>::max())
    fail("launching a kernel", "it needs more than 2^31 - 1 blocks");
  if (size.shared_bytes > usual_shared_bytes) {
    // The limit is the function's and not this launch's, so it must never fall under a graph.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               most_shared_bytes),
          "cudaFuncSetAttribute");
  }
  const dim3 blocks(static_cast<unsigned>(size.blocks), static_cast<unsigned>(size.blocks_y),
                    static_cast<unsigned>(size.blocks_z));
  void* list[] = {const_cast<void*>(arguments)};
  check(cudaLaunchKernel(kernel, blocks, dim3(static_cast<unsigned>(size.threads)), list,
                         static_cast<std::size_t>(size.shared_bytes), stream),
        "launching a kernel");
}

}  // namespace etch::detail::cuda
