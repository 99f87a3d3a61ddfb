# The limit on the size of a graph, and the compilers' own limits to match. The project that compiles
# the models chooses it, so this runs in an installed etch too.
set(ETCH_MAX_NODES
    40000
    CACHE STRING "The most nodes in the graph of one jit function")

function(etch_limits target)
  if(NOT ETCH_MAX_NODES MATCHES "^[1-9][0-9]*$" OR ETCH_MAX_NODES GREATER 1000000)
    message(FATAL_ERROR "ETCH_MAX_NODES is ${ETCH_MAX_NODES}, but must be from 1 to 1000000")
  endif()
  # A node takes g++ about 6,000 operations. The margin lets etch's own message come first.
  math(EXPR operations "(${ETCH_MAX_NODES} + 1000) * 25000")
  math(EXPR steps "${operations} / 10")
  math(EXPR turns "${ETCH_MAX_NODES} * 16 + 262144")
  set(gnu -fconstexpr-ops-limit=${operations} -fconstexpr-loop-limit=${turns})
  string(JOIN "$<COMMA>" gnu_list ${gnu})
  foreach(
    option
    -DETCH_MAX_NODES=${ETCH_MAX_NODES}
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fconstexpr-ops-limit=${operations}>"
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fconstexpr-loop-limit=${turns}>"
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:-fconstexpr-steps=${steps}>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=${gnu_list}>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcudafe=--max_cost_constexpr_call=${steps}>")
    set_property(
      TARGET ${target}
      APPEND
      PROPERTY INTERFACE_COMPILE_OPTIONS "$<BUILD_INTERFACE:${option}>")
  endforeach()
endfunction()
