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

set(etch_default_gpus 80-real 80-virtual)

# A target keeps those of the project's architectures that are from Ampere on. The default is machine
# code for Ampere, Hopper and Blackwell, which needs no compiler in the driver, and PTX for what follows.
# All of it comes from one pass over the source, where CMake would make one for each.
function(etch_choose_gpus target)
  set(gpus ${CMAKE_CUDA_ARCHITECTURES})
  list(FILTER gpus EXCLUDE REGEX "^([1-7][0-9](-.*)?|all.*)$")
  if(NOT gpus OR gpus STREQUAL etch_default_gpus)
    set(gpus ${etch_default_gpus})
    foreach(gpu 90 100 120)
      target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-gencode=arch=compute_80,code=sm_${gpu}>)
    endforeach()
  endif()
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${gpus}")
endfunction()

if(ETCH_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "${etch_default_gpus}" CACHE STRING "The GPUs to compile for")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 13 REQUIRED)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
endif()
