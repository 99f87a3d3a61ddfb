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

if(ETCH_CUDA)
  etch_cuda_program(bench_cuda DEVICE ${workloads})
  target_link_libraries(bench_cuda PRIVATE bench_main)
endif()

if(ETCH_MPI)
  etch_program(bench_mpi main.cpp workloads/cnn.cpp workloads/resnet18_train.cpp)
  target_link_libraries(bench_mpi PRIVATE etch::mpi)
  target_compile_definitions(bench_mpi PRIVATE WITH_MPI)
  set_target_properties(bench_mpi PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endif()
