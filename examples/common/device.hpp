// Lets one source train on either executor. nvcc gives it both, and g++ the host.
#pragma once

#if defined(__CUDACC__)
#include <etch/cuda.cuh>
#else
#include <etch/etch.hpp>
#endif

#include "command_line.hpp"

/// The executor for one of several processes on a machine. They share out its GPUs.
inline etch::Host for_process(etch::Host host, int /*number*/) { return host; }

#if defined(__CUDACC__)
inline etch::Cuda for_process(etch::Cuda cuda, int number) {
  int count = 0;
  if (etch::Cuda::available() && cudaGetDeviceCount(&count) == cudaSuccess)
    cuda.device = number % count;
  return cuda;
}
#endif

/// A function that calls `Run{}(options, executor)` with the executor that --device names.
template <class Run>
constexpr auto on_device(Run /*run*/) {
  return [](const CommandLine& options) {
    const std::string& device = options.text("--device");
    if (device == "cpu") {
      Run{}(options, etch::Host{});
    } else if (device == "cuda") {
#if defined(__CUDACC__)
      Run{}(options, etch::Cuda{});
#else
      throw std::runtime_error(
          "--device cuda needs the program that nvcc builds, whose name ends in _cuda");
#endif
    } else {
      throw std::runtime_error("--device is cpu or cuda, not \"" + device + "\"");
    }
  };
}
