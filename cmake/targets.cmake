# What etch's own targets share. None of it reaches a consumer.

function(etch_own_code target)
  target_compile_options(
    ${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra $<$<BOOL:${ETCH_WERROR}>:-Werror>>)
  if(ETCH_WERROR)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
  endif()
endfunction()

# A layer's headers install into one include folder, and its target as etch::<name>.
function(etch_layer target name root scope)
  add_library(etch::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${root}>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${target} ${scope} cxx_std_20)
  if(scope STREQUAL "PUBLIC")
    etch_own_code(${target})
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    # A consumer that names no build type would otherwise get kernels a hundred times slower.
    target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
    # A project that fetches etch may have -ffast-math among its global flags.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-fast-math>)
  endif()
endfunction()

function(etch_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE etch::etch)
  etch_own_code(${target})
endfunction()

# Precompiles the headers as the target `name`. Others share it by REUSE_FROM, with the same flags.
function(etch_precompiled name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE etch::etch)
  target_precompile_headers(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  etch_own_code(${name})
endfunction()

# Sets `result` to a .cu file that includes `source`, which g++ may be compiling too.
function(etch_for_nvcc result source)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${source})
  set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/for_nvcc/${name}.cu)
  file(CONFIGURE OUTPUT ${wrapper} CONTENT "#include \"${source}\"\n" @ONLY)
  set(${result} ${wrapper} PARENT_SCOPE)
endfunction()

# A program whose DEVICE sources nvcc compiles. That is slow, so it is built only when named.
function(etch_cuda_program target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "DEVICE;HOST")
  add_executable(${target} EXCLUDE_FROM_ALL ${given_HOST})
  foreach(source ${given_DEVICE})
    etch_for_nvcc(wrapper ${source})
    target_sources(${target} PRIVATE ${wrapper})
  endforeach()
  target_link_libraries(${target} PRIVATE etch::cuda)
  etch_choose_gpus(${target})
  etch_own_code(${target})
endfunction()
