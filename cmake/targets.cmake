# What etch's own targets share. None of it reaches a consumer.

function(etch_own_code target)
  target_compile_options(
    ${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra $<$<BOOL:${ETCH_WERROR}>:-Werror>>)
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
  endif()
endfunction()

function(etch_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE etch::etch)
  etch_own_code(${target})
endfunction()
