add_library(etch_dsl INTERFACE)
etch_layer(etch_dsl dsl ${CMAKE_CURRENT_SOURCE_DIR} INTERFACE)
etch_limits(etch_dsl)
target_link_libraries(etch_dsl INTERFACE etch_kernels)
# CMake 3.25 drops CUDA_STANDARD 20 without a word.
target_compile_options(
  etch_dsl INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20;--expt-relaxed-constexpr>")
