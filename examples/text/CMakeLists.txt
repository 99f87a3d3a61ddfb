# Makes the library example_text, if what it needs is installed. Ask with if(TARGET example_text).
find_package(nlohmann_json 3.9 QUIET)
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  # Unicode's White_Space property came to PCRE2 in 10.40.
  pkg_check_modules(TEXT_LIBRARIES QUIET IMPORTED_TARGET libpcre2-8>=10.40 libutf8proc)
endif()
if(NOT TEXT_LIBRARIES_FOUND OR NOT nlohmann_json_FOUND)
  message(STATUS "Leaving out the examples that read text. They need pkg-config, PCRE2 10.40, "
                 "utf8proc and nlohmann_json, which `scripts/setup text` installs.")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(example_text STATIC ${sources})
etch_own_code(example_text)
target_compile_features(example_text PUBLIC cxx_std_20)
target_compile_options(example_text PRIVATE -O1) # a model takes far longer than its tokenizer
target_include_directories(example_text PUBLIC ..)
target_link_libraries(example_text PRIVATE PkgConfig::TEXT_LIBRARIES nlohmann_json::nlohmann_json)
