# It compiles the parsers again, so that libFuzzer sees their branches.
file(GLOB parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/io/*.cpp)
etch_program(files_fuzzer files_fuzzer.cpp ${parsers})
target_include_directories(files_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(files_fuzzer PRIVATE -fsanitize=fuzzer -Wno-deprecated-declarations)
target_link_options(files_fuzzer PRIVATE -fsanitize=fuzzer)
set_target_properties(files_fuzzer PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus)
native_test(fuzz sanitize files_fuzzer -seed=1 -runs=20000 -max_len=8192 corpus ${PROJECT_SOURCE_DIR}/tests/fixtures)
