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

write_basic_package_version_file(etch-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/etch-config.cmake cmake/cudnn.cmake cmake/limits.cmake cmake/zip.cmake
              ${PROJECT_BINARY_DIR}/etch-config-version.cmake
        DESTINATION ${etch_cmake_dir})

# A file for pkg-config, with flags that g++, clang and nvcc all take unless it says otherwise.
function(etch_pkg_config name description requires cflags libs)
  file(RELATIVE_PATH up ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH include ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/package.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

etch_limit_flags(gnu clang nvcc)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(etch_own_limits "${gnu}")
else()
  set(etch_own_limits "${clang}")
endif()
set(etch_cflags "-std=c++20;-DETCH_MAX_NODES=${ETCH_MAX_NODES}")
set(etch_libs "-letch;-letch_kernels;-lhwy;-lzip;-lpng;-ljpeg;-lz;-lpthread")
string(JOIN " " cflags ${etch_cflags} ${etch_own_limits})
string(JOIN " " libs ${etch_libs})
etch_pkg_config(etch "${PROJECT_DESCRIPTION}" "" "${cflags}" "${libs}")

# Each optional part has targets of its own, so that a consumer needs only what it uses.
foreach(part cuda mpi)
  if(TARGET etch_${part})
    install(TARGETS etch_${part} EXPORT etch-${part}-targets)
    install(EXPORT etch-${part}-targets NAMESPACE etch:: DESTINATION ${etch_cmake_dir})
  endif()
endforeach()

if(TARGET etch_cuda)
  string(JOIN " " cflags ${etch_cflags} ${nvcc} --expt-relaxed-constexpr --no-compress)
  set(cuda_libs "-cudart=shared -letch_cuda ${libs} -lcublas")
  if(ETCH_CUDNN AND TARGET etch::cudnn)
    string(APPEND cuda_libs " -lcudnn")
  endif()
  etch_pkg_config(etch-cuda "etch with its CUDA executor, for nvcc" "" "${cflags}" "${cuda_libs}")
endif()
if(TARGET etch_mpi)
  etch_pkg_config(etch-mpi "Data-parallel training for etch" "etch ompi-c" "" -letch_mpi)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
