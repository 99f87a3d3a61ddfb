set(kernels ${PROJECT_SOURCE_DIR}/kernels/etch/kernels/cuda)
file(GLOB sources CONFIGURE_DEPENDS *.cpp ops/*.cpp ${kernels}/*.cpp ${kernels}/*.cu)
list(FILTER sources EXCLUDE REGEX "(cudnn|nccl)[^/]*$")
add_library(etch_cuda STATIC ${sources})
etch_layer(etch_cuda cuda ${PROJECT_SOURCE_DIR}/include PUBLIC)
etch_choose_gpus(etch_cuda)
target_link_libraries(etch_cuda PUBLIC etch CUDA::cudart PRIVATE CUDA::cublasLt ${CMAKE_DL_LIBS})
target_compile_options(etch_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
# An emulator reads the PTX, which must not be compressed, and replaces the shared runtime.
target_compile_options(etch_cuda PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:--no-compress>)

include(${PROJECT_SOURCE_DIR}/cmake/cuda_libraries.cmake)

# Builds `source` if the library is wanted and found, and otherwise its stand-in. The global property
# etch_cuda_libraries lists those that are used.
function(etch_use_library name source otherwise)
  string(TOUPPER ${name} upper)
  if(ETCH_${upper} AND TARGET etch::${name})
    target_sources(etch_cuda PRIVATE ${kernels}/${source})
    target_link_libraries(etch_cuda PRIVATE etch::${name})
    set_property(GLOBAL APPEND PROPERTY etch_cuda_libraries ${name})
  else()
    message(STATUS "etch: ${otherwise}")
    target_sources(etch_cuda PRIVATE ${kernels}/without_${name}.cpp)
  endif()
endfunction()

etch_use_library(cudnn cudnn_convolution.cpp "convolutions on CUDA will use cuBLAS, and not cuDNN")
etch_use_library(nccl nccl_communicator.cpp "GPUs will exchange through the host, and not by NCCL")
