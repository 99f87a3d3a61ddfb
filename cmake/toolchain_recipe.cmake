# Records how to compile and link against this build, for the tests that generate programs.
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
string(JOIN ";" openmp ${OpenMP_CXX_LIBRARIES})

file(
  GENERATE
  OUTPUT ${PROJECT_BINARY_DIR}/toolchain.json
  CONTENT
    "{
  \"compiler\": \"${CMAKE_CXX_COMPILER}\",
  \"flags\": \"${CMAKE_CXX_FLAGS}\",
  \"options\": \"$<TARGET_PROPERTY:etch_dsl,INTERFACE_COMPILE_OPTIONS>\",
  \"includes\": \"$<FILTER:$<TARGET_PROPERTY:etch,INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>\",
  \"libraries\": \"$<TARGET_FILE:etch>;$<TARGET_FILE:etch_kernels>;$<TARGET_FILE:hwy::hwy>;${openmp}\"
}
"
  CONDITION $<COMPILE_LANGUAGE:CXX>
  TARGET etch)
