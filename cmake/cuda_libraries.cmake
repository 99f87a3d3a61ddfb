# The targets etch::cudnn and etch::nccl, for those that are found. This runs in an installed etch too.
function(etch_find_cuda_library name)
  string(TOUPPER ${name} upper)
  find_path(${upper}_INCLUDE_DIR ${name}.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${${upper}_ROOT}/include)
  find_library(${upper}_LIBRARY ${name} HINTS ${CUDAToolkit_LIBRARY_DIR} ${${upper}_ROOT}/lib)
  if(${upper}_INCLUDE_DIR AND ${upper}_LIBRARY AND NOT TARGET etch::${name})
    add_library(etch::${name} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(etch::${name} PROPERTIES IMPORTED_LOCATION ${${upper}_LIBRARY}
                                                   INTERFACE_INCLUDE_DIRECTORIES ${${upper}_INCLUDE_DIR})
  endif()
endfunction()

etch_find_cuda_library(cudnn)
etch_find_cuda_library(nccl)
