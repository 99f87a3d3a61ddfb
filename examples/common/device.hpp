// Lets one source train on either executor. nvcc gives it both, and g++ the host.
#pragma once

#if defined(__CUDACC__)
#include <etch/cuda.cuh>
#else
#include <etch/etch.hpp>
#endif

#include "command_line.hpp"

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
