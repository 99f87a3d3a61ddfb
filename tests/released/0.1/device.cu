// The CUDA executor, with a stream and memory of the program's own.
#include <etch/cuda.cuh>

#include "expect.hpp"

using namespace etch;

namespace {

using Line = Tensor<float, batch>;
constexpr auto twice = [](const Line& in, Line& out) { out = 2 * in; };

void checks() {
  expect(Cuda::available());
  cudaStream_t stream = nullptr;
  expect(cudaStreamCreate(&stream) == cudaSuccess);
  const Cuda cuda{.device = 0, .stream = stream, .tf32 = false};
  {
    const Line x = eval(Line{1, 2} + 1, cuda);
    Line y = zeros<Line>({batch = 2});
    const float* in = device_data(x, cuda);
    float* out = device_data(y, cuda);
    auto step = jit(twice, cuda);
    step(device_view<Line>(in, {batch = 2}), device_view<Line>(std::span(out, 2)));
    expect(y, {4, 6});
  }
  expect(cudaStreamDestroy(stream) == cudaSuccess);
}

}  // namespace

int main() { return run(checks); }
