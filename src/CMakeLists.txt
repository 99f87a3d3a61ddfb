find_package(Boost 1.74 REQUIRED CONFIG)
find_package(nlohmann_json 3.9 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(etch STATIC ${sources})
etch_layer(etch etch ${PROJECT_SOURCE_DIR}/include PUBLIC)
target_link_libraries(
  etch
  PUBLIC etch_dsl Boost::headers
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
