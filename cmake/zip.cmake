# The target etch::zip, if libzip is found. Debian's CMake package of libzip needs its programs too,
# so it is not used. This runs in an installed etch as well.
find_path(LIBZIP_INCLUDE_DIR zipconf.h)
find_library(LIBZIP_LIBRARY zip)
if(LIBZIP_INCLUDE_DIR AND LIBZIP_LIBRARY AND NOT TARGET etch::zip)
  add_library(etch::zip UNKNOWN IMPORTED GLOBAL)
  set_target_properties(etch::zip PROPERTIES IMPORTED_LOCATION ${LIBZIP_LIBRARY}
                                             INTERFACE_INCLUDE_DIRECTORIES ${LIBZIP_INCLUDE_DIR})
endif()
