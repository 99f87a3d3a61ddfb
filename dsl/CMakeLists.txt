set(ETCH_CONSTEXPR_BUDGET
    200000000
    CACHE STRING "The operations that g++ may spend on one jit function; clang gets a tenth as steps")
math(EXPR clang_steps "${ETCH_CONSTEXPR_BUDGET} / 10")

add_library(etch_dsl INTERFACE)
etch_layer(etch_dsl dsl ${CMAKE_CURRENT_SOURCE_DIR} INTERFACE)
target_link_libraries(etch_dsl INTERFACE etch_kernels)
target_compile_options(
  etch_dsl
  INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fconstexpr-ops-limit=${ETCH_CONSTEXPR_BUDGET}>
            $<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:-fconstexpr-steps=${clang_steps}>
            # CMake 3.25 drops CUDA_STANDARD 20 without a word.
            "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20;--expt-relaxed-constexpr>"
            $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-fconstexpr-ops-limit=${ETCH_CONSTEXPR_BUDGET}>)
