etch_program(quickstart quickstart.cpp)
if(ETCH_CUDA)
  etch_cuda_program(quickstart_cuda DEVICE ${CMAKE_CURRENT_SOURCE_DIR}/quickstart.cpp)
  add_custom_target(cuda_examples DEPENDS quickstart_cuda)
endif()

etch_precompiled(example_headers <etch/etch.hpp>)
add_custom_target(host_examples DEPENDS quickstart)

file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
add_library(example_common STATIC ${sources})
etch_own_code(example_common)
target_include_directories(example_common PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(example_common PRIVATE etch::etch)

# scripts/train shows the same help without building anything.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fashion_mnist/usage.txt)
file(READ fashion_mnist/usage.txt usage)
file(CONFIGURE OUTPUT usage.hpp CONTENT "inline constexpr const char* usage = R\"(@usage@)\";\n" @ONLY)

# Makes `target` from the sources of `example`, and where there is nvcc, `target`_cuda too. The
# further arguments are libraries.
function(add_example target example)
  file(GLOB sources CONFIGURE_DEPENDS ${example}.cpp ${example}/*.cpp)
  etch_program(${target} ${sources})
  target_link_libraries(${target} PRIVATE example_common ${ARGN})
  add_dependencies(host_examples ${target})
  if(ETCH_CUDA)
    set(model ${sources})
    list(FILTER model INCLUDE REGEX "/(${example}|main).cpp$")
    list(REMOVE_ITEM sources ${model})
    etch_cuda_program(${target}_cuda DEVICE ${model} HOST ${sources})
    target_link_libraries(${target}_cuda PRIVATE example_common ${ARGN})
    set_target_properties(${target}_cuda PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    add_dependencies(cuda_examples ${target}_cuda)
  endif()
endfunction()

foreach(example fashion_mnist classify unet dcgan streaming_audio transformer recurrent pinn)
  add_example(${example} ${example})
  target_precompile_headers(${example} REUSE_FROM example_headers)
endforeach()

if(ETCH_MPI)
  add_library(with_mpi INTERFACE)
  target_link_libraries(with_mpi INTERFACE etch::mpi)
  target_compile_definitions(with_mpi INTERFACE WITH_MPI)
  add_example(fashion_mnist_mpi fashion_mnist with_mpi)
endif()
