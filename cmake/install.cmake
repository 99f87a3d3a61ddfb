include(CMakePackageConfigHelpers)

set(etch_cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/etch)

install(TARGETS etch etch_dsl etch_kernels EXPORT etch-targets)
install(
  DIRECTORY include/etch dsl/etch kernels/etch
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}
  FILES_MATCHING
  PATTERN "*.hpp")
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(
  EXPORT etch-targets
  NAMESPACE etch::
  DESTINATION ${etch_cmake_dir})

write_basic_package_version_file(etch-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/etch-config.cmake cmake/limits.cmake
              ${PROJECT_BINARY_DIR}/etch-config-version.cmake
        DESTINATION ${etch_cmake_dir})
