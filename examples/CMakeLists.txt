find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

etch_program(quickstart quickstart.cpp)

file(GLOB sources CONFIGURE_DEPENDS common/*.cpp)
add_library(example_common STATIC ${sources})
etch_own_code(example_common)
target_compile_features(example_common PUBLIC cxx_std_20)
target_include_directories(example_common PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(example_common PRIVATE PNG::PNG ZLIB::ZLIB)

# scripts/train shows the same help without building anything.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fashion_mnist/usage.txt)
file(READ fashion_mnist/usage.txt usage)
file(CONFIGURE OUTPUT usage.hpp CONTENT "inline constexpr const char* usage = R\"(@usage@)\";\n" @ONLY)

foreach(example fashion_mnist unet dcgan streaming_audio transformer pinn)
  file(GLOB sources CONFIGURE_DEPENDS ${example}.cpp ${example}/*.cpp)
  etch_program(${example} ${sources})
  target_link_libraries(${example} PRIVATE example_common)
endforeach()
