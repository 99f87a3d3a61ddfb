// Succeeds if there is a GPU, or as many as its argument says.
#include <cuda_runtime_api.h>

#include <cstdlib>

int main(int argc, char** argv) {
  const long wanted = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1;
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count >= wanted ? 0 : 1;
}
