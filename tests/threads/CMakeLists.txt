add_library(threads_plugin MODULE plugin.cpp)
etch_own_code(threads_plugin)
target_link_libraries(threads_plugin PRIVATE etch::kernels)
# The plugin keeps its etch to itself.
target_link_options(threads_plugin PRIVATE LINKER:--exclude-libs=ALL)

etch_program(threads_test cores_test.cpp process.cpp step_test.cpp workers_test.cpp)
target_link_libraries(threads_test PRIVATE test_main ${CMAKE_DL_LIBS})
target_compile_options(threads_test PRIVATE -O0)
target_compile_definitions(threads_test PRIVATE ETCH_PLUGIN="$<TARGET_FILE:threads_plugin>")
target_link_options(threads_test PRIVATE LINKER:--wrap=pthread_create)
add_dependencies(threads_test threads_plugin)
native_test(threads sanitize threads_test)
set_tests_properties(threads PROPERTIES RUN_SERIAL ON)
