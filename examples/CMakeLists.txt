find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

etch_program(quickstart quickstart.cpp)

# scripts/train shows the same help without building anything.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fashion_mnist/usage.txt)
file(READ fashion_mnist/usage.txt usage)
file(CONFIGURE OUTPUT usage.hpp CONTENT "inline constexpr const char* usage = R\"(@usage@)\";\n" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS fashion_mnist/*.cpp)
etch_program(fashion_mnist ${sources})
target_include_directories(fashion_mnist PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fashion_mnist PRIVATE PNG::PNG ZLIB::ZLIB)
