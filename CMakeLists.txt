cmake_minimum_required(VERSION 3.21)
project(Sextant VERSION 0.1.0 DESCRIPTION "Reads what cluster jobs leave behind" LANGUAGES C CXX)

option(SEXTANT_TESTS "Build the tests and benchmark generators" ON)
option(SEXTANT_WERROR "Treat compiler warnings as errors" OFF)
option(SEXTANT_UNITY "Compile each folder as a few large units: faster from scratch, slower per edit" OFF)
option(SEXTANT_PRECOMPILE "Parse the standard library and fmt once" OFF)
option(SEXTANT_FUZZ "Build the fuzz targets with libFuzzer; needs Clang" OFF)
set(SEXTANT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/WebAssets.cmake)

# The library is every folder but api/. The command adds only its main().
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/sextant/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/sextant/(api/|cli/main.cpp)")
add_library(sextant_core STATIC ${library_sources})
sextant_configure_target(sextant_core)
sextant_embed_web_assets(sextant_core)
target_include_directories(sextant_core PUBLIC src)
target_compile_definitions(sextant_core PUBLIC SEXTANT_VERSION="${PROJECT_VERSION}")
target_link_libraries(sextant_core PUBLIC sextant_dependencies PRIVATE CLI11::CLI11)
if(SEXTANT_PRECOMPILE)
  target_precompile_headers(sextant_core PRIVATE cmake/precompiled.hpp)
endif()

include(cmake/Library.cmake)

add_executable(sextant src/sextant/cli/main.cpp)
sextant_configure_target(sextant)
target_link_libraries(sextant PRIVATE sextant_core)

include(cmake/Parquet.cmake)
include(cmake/Install.cmake)

if(SEXTANT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
