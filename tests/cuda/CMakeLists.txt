# These are built by the target cuda_tests, and run by `ctest -C cuda -L cuda`.
add_custom_target(cuda_tests DEPENDS has_gpu)

function(cuda_test name target)
  add_test(NAME cuda_${name} CONFIGURATIONS cuda COMMAND ${PROJECT_BINARY_DIR}/with-gpu $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(cuda_${name} PROPERTIES LABELS cuda SKIP_RETURN_CODE 77)
  add_dependencies(cuda_tests ${target})
endfunction()

file(GLOB device_sources CONFIGURE_DEPENDS *.cu)
file(GLOB host_sources CONFIGURE_DEPENDS *_test.cpp)
etch_cuda_program(cuda_test HOST ${device_sources} ${host_sources} counter.cpp shared_model.cpp)
target_link_libraries(cuda_test PRIVATE test_main)
target_compile_options(cuda_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
foreach(call Malloc MallocAsync HostAlloc Free FreeAsync DeviceSynchronize StreamSynchronize
             EventSynchronize Memcpy MemcpyAsync GraphLaunch StreamBeginCapture)
  target_link_options(cuda_test PRIVATE LINKER:--wrap=cuda${call})
endforeach()
cuda_test(api cuda_test)
cuda_test(api_without_cudnn cuda_test [convolves])
set_tests_properties(cuda_api_without_cudnn PROPERTIES ENVIRONMENT ETCH_NO_CUDNN=1)

etch_cuda_program(cuda_ops_test HOST ../ops/properties.cpp)
target_link_libraries(cuda_ops_test PRIVATE test_main)
set_target_properties(cuda_ops_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set(table ${CMAKE_CURRENT_BINARY_DIR}/table_test.cu)
file(CONFIGURE OUTPUT ${table} CONTENT "#include \"ops/table_test.cpp\"\n")
foreach(part RANGE 7)
  add_library(cuda_ops_part${part} OBJECT EXCLUDE_FROM_ALL ${table})
  target_link_libraries(cuda_ops_part${part} PRIVATE etch::cuda test_main)
  target_compile_definitions(cuda_ops_part${part} PRIVATE ETCH_PARTS=8 ETCH_PART=${part})
  target_compile_options(cuda_ops_part${part} PRIVATE -Xcompiler=-O0)
  target_link_libraries(cuda_ops_test PRIVATE cuda_ops_part${part})
endforeach()
cuda_test(ops cuda_ops_test)
set_tests_properties(cuda_ops PROPERTIES ENVIRONMENT ETCH_CUDA_DEBUG=1)

add_dependencies(cuda_tests cuda_examples)
python_test(cuda_programs cuda unittest programs.test_cuda_programs)
foreach(set reports onnx pytorch)
  conformance_test(cuda_conformance_${set} cuda ${set} --device cuda --again-with CUDASIM_ORDER=reverse
                   --again-with ETCH_NO_CUDNN=1 --again-with ETCH_CUDA_DEBUG=1)
endforeach()

# What scripts/gpu-check runs, as one target so that all of it builds at once.
if(TARGET bench_cuda)
  add_custom_target(gpu_check DEPENDS cuda_test cuda_ops_test bench_cuda)
endif()
