find_package(hwy 1.0 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS etch/kernels/*.cpp etch/kernels/host/*.cpp)
add_library(etch_kernels STATIC ${sources})
etch_layer(etch_kernels kernels ${CMAKE_CURRENT_SOURCE_DIR} PUBLIC)
target_link_libraries(etch_kernels PRIVATE hwy::hwy pthread)
target_compile_options(etch_kernels PRIVATE -fopenmp-simd)
# Otherwise a short loop's speed varies by a fifth with where the linker happens to put it.
target_compile_options(etch_kernels PRIVATE -falign-functions=64 -falign-loops=32)
# Under sanitizers, clang cannot vectorise the loops that ask for it.
target_compile_options(etch_kernels PRIVATE $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>)
