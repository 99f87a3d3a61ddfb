group_test(fetch_model quick Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_fetch_model.py)

if(NOT TARGET example_text)
  skipped_test(text quick "PCRE2 or utf8proc is not installed")
  skipped_test(text_against_python slow "PCRE2 or utf8proc is not installed")
  return()
endif()
find_package(nlohmann_json 3.9 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(text_test ${sources})
target_link_libraries(text_test PRIVATE example_text test_main)
native_test(text sanitize text_test)

add_executable(text_driver EXCLUDE_FROM_ALL driver.cpp)
target_link_libraries(text_driver PRIVATE example_text nlohmann_json::nlohmann_json)
group_test(text_against_python slow Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/in_venv.py
           ${CMAKE_CURRENT_BINARY_DIR}/venv $<TARGET_FILE:text_driver>)
add_dependencies(slow_tests text_driver)

foreach(target text_test text_driver)
  etch_own_code(${target})
  target_compile_options(${target} PRIVATE -O0)
endforeach()
