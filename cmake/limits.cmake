# The limit on the size of a graph, and the compilers' own limits to match. The project that compiles
# the models chooses it, so this runs in an installed etch too.
set(ETCH_MAX_NODES
    50000
    CACHE STRING "The most nodes in the graph of one jit function")

# Sets the three named variables to the flags of g++, clang and nvcc.
function(etch_limit_flags for_gnu for_clang for_nvcc)
  if(NOT ETCH_MAX_NODES MATCHES "^[1-9][0-9]*$" OR ETCH_MAX_NODES GREATER 1000000)
    message(FATAL_ERROR "ETCH_MAX_NODES is ${ETCH_MAX_NODES}, but must be from 1 to 1000000")
  endif()
  # A node takes g++ about 6,000 operations. The margin lets etch's own message come first.
  math(EXPR operations "(${ETCH_MAX_NODES} + 1000) * 25000")
  math(EXPR steps "${operations} / 10")
  math(EXPR turns "${ETCH_MAX_NODES} * 16 + 262144")
  set(flags -fconstexpr-ops-limit=${operations} -fconstexpr-loop-limit=${turns})
  set(${for_gnu} ${flags} PARENT_SCOPE)
  set(${for_clang} -fconstexpr-steps=${steps} PARENT_SCOPE)
  list(TRANSFORM flags PREPEND -Xcompiler=)
  set(${for_nvcc} ${flags} -Xcudafe=--max_cost_constexpr_call=${steps} PARENT_SCOPE)
endfunction()

function(etch_limits target)
  etch_limit_flags(gnu clang nvcc)
  list(TRANSFORM gnu REPLACE ".+" "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:\\0>")
  list(TRANSFORM clang REPLACE ".+" "$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:\\0>")
  list(TRANSFORM nvcc REPLACE ".+" "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:\\0>")
  foreach(option -DETCH_MAX_NODES=${ETCH_MAX_NODES} ${gnu} ${clang} ${nvcc})
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS "$<BUILD_INTERFACE:${option}>")
  endforeach()
endfunction()
