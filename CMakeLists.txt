cmake_minimum_required(VERSION 3.21)
project(
  etch
  VERSION 0.2.0
  DESCRIPTION "Tensors whose shapes, gradients and kernels the C++ compiler works out"
  LANGUAGES CXX)

option(ETCH_BUILD_TESTS "Build the tests" OFF)
option(ETCH_BUILD_EXAMPLES "Build the examples" OFF)
option(ETCH_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(ETCH_WERROR "Treat warnings in etch's own code as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/cuda.cmake)
include(cmake/limits.cmake)
include(cmake/mpi.cmake)
include(cmake/targets.cmake)

# Each layer links only the one below it, so it cannot include what lies above.
add_subdirectory(kernels)
add_subdirectory(dsl)
add_subdirectory(src)
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/toolchain_recipe.cmake)
endif()

if(ETCH_BUILD_EXAMPLES OR ETCH_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(ETCH_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(ETCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
