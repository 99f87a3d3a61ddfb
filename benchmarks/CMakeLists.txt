include_directories(. ../examples)
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.cpp)

# Each is built only when it is named.
add_library(bench_main OBJECT EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(bench_main PUBLIC etch::etch)
etch_own_code(bench_main)

etch_program(bench ${workloads})
target_link_libraries(bench PRIVATE bench_main)
target_precompile_headers(bench PRIVATE workload.hpp)
set_target_properties(bench PROPERTIES EXCLUDE_FROM_ALL ON)

# The models whose products can take bfloat16s on the host, under autocast.
etch_program(bench_autocast workloads/mlp.cpp workloads/transformer.cpp)
target_link_libraries(bench_autocast PRIVATE bench_main)
target_compile_definitions(bench_autocast PRIVATE WITH_BFLOAT16)
set_target_properties(bench_autocast PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)

# The machine's own peak and bandwidth.
etch_program(limits limits.cpp)
set_target_properties(limits PROPERTIES EXCLUDE_FROM_ALL ON)

# Steps that costs.py compares with each other.
file(GLOB variants CONFIGURE_DEPENDS variants/*.cpp)
etch_program(variants ${variants})
target_link_libraries(variants PRIVATE bench_main)
set_target_properties(variants PROPERTIES EXCLUDE_FROM_ALL ON)

foreach(model resnet50 lstm)
  etch_program(${model} compile/${model}.cpp)
  set_target_properties(${model} PROPERTIES EXCLUDE_FROM_ALL ON)
endforeach()

# What accuracy.py compares with its peers.
if(TARGET example_llama)
  etch_program(llama_logits llama_logits.cpp)
  target_link_libraries(llama_logits PRIVATE example_llama)
  set_target_properties(llama_logits PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# sweep.py writes its workloads.
if(EXISTS ${CMAKE_CURRENT_BINARY_DIR}/sweep0.cpp)
  etch_program(sweep ${CMAKE_CURRENT_BINARY_DIR}/sweep0.cpp ${CMAKE_CURRENT_BINARY_DIR}/sweep1.cpp)
  target_link_libraries(sweep PRIVATE bench_main)
  set_target_properties(sweep PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endif()

# imports.py writes the workloads of the imported models.
file(GLOB imports ${CMAKE_CURRENT_BINARY_DIR}/imports/*.cpp)
etch_program(published published/by_hand.cpp ${imports})
target_link_libraries(published PRIVATE bench_main)
target_sources(published PRIVATE workloads/minilm.cpp)
set_target_properties(published PROPERTIES EXCLUDE_FROM_ALL ON)

# The models that only a GPU trains in tolerable time.
file(GLOB large CONFIGURE_DEPENDS large/*.cpp)
etch_program(bench_large ${large})
target_link_libraries(bench_large PRIVATE bench_main)
set_target_properties(bench_large PROPERTIES EXCLUDE_FROM_ALL ON)

if(ETCH_CUDA)
  # scripts/gpu-check has little time to build, and no peer for these two.
  list(FILTER workloads EXCLUDE REGEX "/(convnext|diffusion).cpp$")
  # Each program has a twin whose models run under autocast, with those workloads that have one.
  set(models ${workloads})
  list(FILTER models INCLUDE REGEX "/(cnn|mlp|mobilenet|resnet18_[a-z]+|transformer|unet).cpp$")
  etch_cuda_program(bench_cuda DEVICE ${workloads})
  etch_cuda_program(bench_cuda_bfloat16 DEVICE ${models})
  etch_cuda_program(bench_large_cuda DEVICE ${large})
  etch_cuda_program(bench_large_cuda_bfloat16 DEVICE ${large})
  foreach(program bench_cuda bench_large_cuda)
    target_link_libraries(${program} PRIVATE bench_main)
    target_link_libraries(${program}_bfloat16 PRIVATE bench_main)
    target_compile_definitions(${program}_bfloat16 PRIVATE WITH_BFLOAT16)
  endforeach()

  if(TARGET CUDA::cupti)
    add_library(kernel_times MODULE EXCLUDE_FROM_ALL kernel_times.cpp)
    target_link_libraries(kernel_times PRIVATE CUDA::cupti CUDA::toolkit)
    target_compile_features(kernel_times PRIVATE cxx_std_20)
    etch_own_code(kernel_times)
  endif()
endif()

if(ETCH_MPI)
  etch_program(bench_mpi main.cpp workloads/cnn.cpp workloads/resnet18_train.cpp)
  target_link_libraries(bench_mpi PRIVATE etch::mpi)
  target_compile_definitions(bench_mpi PRIVATE WITH_MPI)
  set_target_properties(bench_mpi PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endif()
