# Records how to compile, link and run against this build, for the tests that generate programs.
find_package(hwy REQUIRED)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
set(host_libraries $<TARGET_FILE:etch> $<TARGET_FILE:etch_kernels> $<TARGET_FILE:hwy::hwy>
                   ${LIBZIP_LIBRARY} ${PNG_LIBRARIES} ${JPEG_LIBRARIES} -lpthread)

function(etch_recipe device language)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "FLAGS" "LIBRARIES;LAUNCHER;CHECK_ONLY")
  file(
    GENERATE
    OUTPUT ${PROJECT_BINARY_DIR}/toolchain-${device}.json
    CONTENT
      "{
  \"compiler\": \"${CMAKE_${language}_COMPILER}\",
  \"flags\": \"${CMAKE_${language}_FLAGS} ${given_FLAGS}\",
  \"options\": \"$<TARGET_PROPERTY:etch_dsl,INTERFACE_COMPILE_OPTIONS>\",
  \"includes\": \"$<FILTER:$<TARGET_PROPERTY:etch,INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>\",
  \"libraries\": \"${given_LIBRARIES}\",
  \"launcher\": \"${given_LAUNCHER}\",
  \"check_only\": \"${given_CHECK_ONLY}\"
}
"
    CONDITION $<COMPILE_LANGUAGE:${language}>
    TARGET etch)
endfunction()

etch_recipe(cpu CXX LIBRARIES ${host_libraries} CHECK_ONLY -fsyntax-only)

if(ETCH_MPI)
  etch_recipe(mpi CXX LIBRARIES $<TARGET_FILE:etch_mpi> ${host_libraries} ${MPI_CXX_LIBRARIES}
              LAUNCHER ${PROJECT_SOURCE_DIR}/scripts/launch 2)
endif()

if(ETCH_CUDA)
  find_program(ETCH_CUDA_LAUNCHER run PATHS ${PROJECT_SOURCE_DIR}/../shared/cudasim NO_DEFAULT_PATH
               DOC "A program that runs CUDA programs where there is no GPU")
  add_executable(has_gpu EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/cuda/has_gpu.cpp)
  target_link_libraries(has_gpu PRIVATE CUDA::cudart)
  configure_file(${PROJECT_SOURCE_DIR}/tests/cuda/with-gpu.in with-gpu @ONLY)

  # nvcc would take a library's path for a source file.
  set(libraries $<TARGET_FILE:etch_cuda> ${host_libraries} $<TARGET_FILE:CUDA::cublasLt>)
  get_property(optional GLOBAL PROPERTY etch_cuda_libraries)
  foreach(name ${optional})
    list(APPEND libraries $<TARGET_FILE:etch::${name}>)
  endforeach()
  list(APPEND libraries -rpath=${CUDAToolkit_LIBRARY_DIR})
  list(TRANSFORM libraries PREPEND -Xlinker=)
  etch_recipe(
    cuda CUDA
    FLAGS "-x cu -arch=compute_80 --no-compress -cudart shared"
    LIBRARIES ${libraries}
    LAUNCHER ${PROJECT_BINARY_DIR}/with-gpu
    CHECK_ONLY --ptx)
endif()
