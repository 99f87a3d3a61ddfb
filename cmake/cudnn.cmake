# The target etch::cudnn, if cuDNN is found. This runs in an installed etch too.
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_ROOT}/include)
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDNN_ROOT}/lib)
if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY AND NOT TARGET etch::cudnn)
  add_library(etch::cudnn UNKNOWN IMPORTED GLOBAL)
  set_target_properties(etch::cudnn PROPERTIES IMPORTED_LOCATION ${CUDNN_LIBRARY}
                                               INTERFACE_INCLUDE_DIRECTORIES ${CUDNN_INCLUDE_DIR})
endif()
