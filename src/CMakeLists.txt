find_package(Boost 1.74 REQUIRED CONFIG)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(JPEG REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/zip.cmake)
if(NOT TARGET etch::zip)
  message(FATAL_ERROR "etch needs libzip, which was not found")
endif()

file(GLOB sources CONFIGURE_DEPENDS host/*.cpp host/ops/*.cpp inspect/*.cpp io/*.cpp optim/*.cpp program/*.cpp run/*.cpp
     tensor/*.cpp)
add_library(etch STATIC ${sources})
etch_layer(etch etch ${PROJECT_SOURCE_DIR}/include PUBLIC)
target_link_libraries(
  etch
  PUBLIC etch_dsl Boost::headers
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> etch::zip ZLIB::ZLIB PNG::PNG JPEG::JPEG)
target_precompile_headers(etch PRIVATE <algorithm> <functional> <map> <memory> <string> <vector>
                          <etch/dsl/primitives/table.hpp>)
# clang reports what libstdc++ 12's own stable_sort calls.
target_compile_options(etch PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

if(ETCH_CUDA)
  add_subdirectory(cuda)
endif()
if(ETCH_MPI)
  add_subdirectory(mpi)
endif()
