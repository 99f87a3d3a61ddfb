cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(ETCH_SOURCE)
  include(FetchContent)
  FetchContent_Declare(etch SOURCE_DIR ${ETCH_SOURCE})
  FetchContent_MakeAvailable(etch)
else()
  find_package(etch 0.1 REQUIRED)
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE etch::etch)
