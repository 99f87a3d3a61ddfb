# Decides whether to build etch::cuda: where nvcc is found, but within another project only if that
# has enabled CUDA itself.
set(etch_has_cuda OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT (DEFINED ETCH_CUDA AND NOT ETCH_CUDA))
  include(CheckLanguage)
  check_language(CUDA)
endif()
get_property(etch_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(CMAKE_CUDA_COMPILER AND (PROJECT_IS_TOP_LEVEL OR "CUDA" IN_LIST etch_languages))
  find_package(CUDAToolkit 13 QUIET)
  set(etch_has_cuda ${CUDAToolkit_FOUND})
endif()

option(ETCH_CUDA "Build etch::cuda, which needs CUDA 13" ${etch_has_cuda})
option(ETCH_CUDNN "Use cuDNN if it is found" ON)
option(ETCH_NCCL "Use NCCL if it is found" ON)

if(ETCH_CUDA)
  # The driver compiles this PTX for any GPU from Ampere on.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-virtual CACHE STRING "The GPUs to compile for")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 13 REQUIRED)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
endif()
