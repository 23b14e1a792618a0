cmake_minimum_required(VERSION 3.21)
project(Sextant VERSION 0.2.0 DESCRIPTION "Measures and explains cluster jobs" LANGUAGES C CXX)

option(SEXTANT_TESTS "Build the tests and benchmark generators" ON)
option(SEXTANT_WERROR "Treat compiler warnings as errors" OFF)
option(SEXTANT_UNITY "Compile many sources as one unit: faster from scratch, slower per edit" ON)
option(SEXTANT_TIERED "Optimise only the code that runs often; see cmake/Core.cmake" OFF)
option(SEXTANT_FUZZ "Build the fuzz targets with libFuzzer; needs Clang" OFF)
set(SEXTANT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/WebAssets.cmake)
include(cmake/Core.cmake)
include(cmake/Library.cmake)

add_executable(sextant-main src/sextant/cli/main.cpp)
sextant_configure_target(sextant-main)
target_link_libraries(sextant-main PRIVATE sextant_core)
set_target_properties(sextant-main PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/sextant)

# The command, which becomes that program or the recorder.
add_executable(sextant src/front/main.c)
sextant_configure_target(sextant)
add_dependencies(sextant sextant-main)

include(cmake/Recorder.cmake)
include(cmake/Parquet.cmake)
include(cmake/Python.cmake)
include(cmake/Install.cmake)

if(SEXTANT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
