find_package(Catch2 2.13 REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(Threads REQUIRED)

add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2 Threads::Threads)
target_include_directories(test_main PUBLIC .)
target_compile_definitions(test_main PUBLIC CATCH_CONFIG_FAST_COMPILE)
target_compile_options(test_main PRIVATE -O0)

# The tests with the label `native` are plain programs, and so can run under sanitizers.
add_custom_target(native_tests)
function(native_test name target)
  add_test(NAME ${name} COMMAND ${target} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS native)
  add_dependencies(native_tests ${target})
endfunction()

# One program for each folder. Only the kernels' tests need the optimiser's full effort.
foreach(folder kernels dsl runtime api io allocation)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  etch_program(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE test_main)
  if(NOT folder STREQUAL "kernels")
    target_compile_options(${folder}_test PRIVATE -O1)
  endif()
  native_test(${folder} ${folder}_test)
endforeach()
target_link_libraries(allocation_test PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(allocation_test PRIVATE ../examples)
target_compile_definitions(test_main INTERFACE ETCH_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

# The table of ops compiles in parts, so that every core can help.
etch_program(ops_test ops/properties.cpp)
target_link_libraries(ops_test PRIVATE test_main)
foreach(part RANGE 3)
  add_library(ops_part${part} OBJECT ops/table_test.cpp)
  etch_own_code(ops_part${part})
  target_link_libraries(ops_part${part} PRIVATE etch::etch test_main)
  target_compile_definitions(ops_part${part} PRIVATE ETCH_PARTS=4 ETCH_PART=${part})
  target_compile_options(ops_part${part} PRIVATE -O1)
  target_link_libraries(ops_test PRIVATE ops_part${part})
endforeach()
set_target_properties(ops_part1 ops_part2 ops_part3 PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # lint it once
native_test(ops ops_test)

native_test(quickstart quickstart)
add_subdirectory(threads)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_FLAGS MATCHES "sanitize=address")
  add_subdirectory(fuzz)
endif()

# The tests below drive compilers and programs from Python, and use every core themselves. Those of
# the groups `slow` and `cuda` run only with `ctest -C GROUP -L GROUP`.
function(python_test name group)
  if(NOT group STREQUAL "quick")
    set(only CONFIGURATIONS ${group})
  endif()
  add_test(NAME ${name} ${only} COMMAND Python3::Interpreter -B -m ${ARGN}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ETCH_BUILD=${PROJECT_BINARY_DIR} LABELS ${group}
                                          RUN_SERIAL ON SKIP_RETURN_CODE 77)
endfunction()

function(skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
endfunction()

set(ETCH_CASES
    ${PROJECT_SOURCE_DIR}/../shared/cases
    CACHE PATH "The folder of reference cases, which is not part of the project")

function(conformance_test name group set)
  if(EXISTS ${ETCH_CASES}/${set})
    python_test(${name} ${group} conformance.main ${ETCH_CASES}/${set} --build ${PROJECT_BINARY_DIR} ${ARGN})
  else()
    skipped_test(${name} "there are no cases in ${ETCH_CASES}/${set}")
  endif()
endfunction()

foreach(program train resume classify examples docs conformance_runner)
  python_test(${program} quick unittest programs.test_${program})
endforeach()
python_test(packaging slow unittest programs.test_packaging)
conformance_test(conformance_reports quick reports)
conformance_test(conformance_files quick files)
conformance_test(conformance_onnx slow onnx)
conformance_test(conformance_pytorch slow pytorch)

find_program(ETCH_GXX NAMES g++)
find_program(ETCH_CLANG NAMES clang++-21 clang++-20 clang++-19)
find_program(ETCH_NVCC NAMES nvcc)
foreach(compiler GXX CLANG NVCC)
  string(TOLOWER compile_errors_${compiler} name)
  if(ETCH_${compiler})
    python_test(${name} slow compile_errors.main ${PROJECT_BINARY_DIR} ${ETCH_${compiler}})
  else()
    skipped_test(${name} "the compiler is not installed")
  endif()
endforeach()

if(ETCH_CUDA)
  add_subdirectory(cuda)
else()
  skipped_test(cuda "nvcc 13 is not installed")
endif()
if(ETCH_MPI)
  add_subdirectory(mpi)
else()
  skipped_test(mpi "MPI is not installed")
endif()
add_subdirectory(released)
