include(CMakePackageConfigHelpers)

set(etch_cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/etch)

install(TARGETS etch etch_dsl etch_kernels EXPORT etch-targets)
install(EXPORT etch-targets NAMESPACE etch:: DESTINATION ${etch_cmake_dir})
install(
  DIRECTORY include/etch dsl/etch kernels/etch
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
  FILES_MATCHING
  PATTERN "*.hpp"
  PATTERN "*.cuh")
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

get_property(etch_cuda_libraries GLOBAL PROPERTY etch_cuda_libraries)
# Among the build's own files, find_package would take it for an installation.
set(etch_config ${PROJECT_BINARY_DIR}/to_install/etch-config)
configure_file(cmake/etch-config.cmake.in ${etch_config}.cmake @ONLY)
write_basic_package_version_file(${etch_config}-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${etch_config}.cmake ${etch_config}-version.cmake cmake/cuda_libraries.cmake
              cmake/limits.cmake cmake/zip.cmake
        DESTINATION ${etch_cmake_dir})

# A file for pkg-config. Its flags do not depend on which compiler built etch.
function(etch_pkg_config name description requires cflags libs)
  file(RELATIVE_PATH up ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/package.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

etch_limit_flags(gnu clang nvcc)
# Each limit holds unless the command line has its own.
list(TRANSFORM gnu REPLACE "^-([^=]+)=.+" "%{!\\1=*:\\0}")
string(JOIN " " gnu_specs ${gnu})
configure_file(cmake/gcc.specs.in etch.specs @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/etch.specs DESTINATION ${CMAKE_INSTALL_LIBDIR}/etch)
string(JOIN " " cflags -std=c++20 -DETCH_MAX_NODES=${ETCH_MAX_NODES} ${clang} -Qunused-arguments
       -specs=\${libdir}/etch/etch.specs)
etch_pkg_config(etch "${PROJECT_DESCRIPTION}" "libhwy libzip libpng libjpeg zlib" "${cflags}"
                "-letch -letch_kernels -lpthread")

# Each optional part has targets of its own, so that a consumer needs only what it uses.
foreach(part cuda mpi)
  if(TARGET etch_${part})
    install(TARGETS etch_${part} EXPORT etch-${part}-targets)
    install(EXPORT etch-${part}-targets NAMESPACE etch:: DESTINATION ${etch_cmake_dir})
  endif()
endforeach()

if(TARGET etch_cuda)
  # The other packages' flags are for the host's compiler.
  set(forward -forward-unknown-to-host-compiler)
  list(FILTER nvcc EXCLUDE REGEX "^-Xcompiler")
  string(JOIN " " cflags ${forward} ${nvcc} --expt-relaxed-constexpr --no-compress)
  string(JOIN " -l" libs "${forward} -cudart=shared" etch_cuda cublasLt ${etch_cuda_libraries} dl)
  etch_pkg_config(etch-cuda "etch with its CUDA executor, for nvcc" etch "${cflags}" "${libs}")
endif()
if(TARGET etch_mpi)
  etch_pkg_config(etch-mpi "Data-parallel training for etch" "etch ompi-c" "" -letch_mpi)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
