// The executor of a source that is compiled once for each back end.
#pragma once

#if defined(__CUDACC__)
#include <etch/cuda.cuh>
using TestExecutor = etch::Cuda;
#else
#include <etch/etch.hpp>
using TestExecutor = etch::Host;
#endif
