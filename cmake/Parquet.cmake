# The optional Parquet plugin. It is looked for in lib/sextant, in build and install trees alike.

option(SEXTANT_PARQUET "Build the Parquet plugin if Apache Arrow's libparquet is found" ON)
if(NOT SEXTANT_PARQUET)
  return()
endif()

# Arrow's own CMake files look for everything that Arrow was built with; its shared libraries need none of it.
sextant_find_c_library(arrow arrow/memory_pool.h "")
sextant_find_c_library(parquet parquet/file_writer.h "")
if(NOT TARGET system::arrow OR NOT TARGET system::parquet)
  message(STATUS "Building without Parquet, which needs libparquet (conda-forge: libparquet, Spack: arrow+parquet+zstd)")
  return()
endif()

add_library(sextant_parquet MODULE src/plugins/parquet/plugin.cpp)
sextant_configure_target(sextant_parquet)
target_include_directories(sextant_parquet PRIVATE src)
target_compile_definitions(sextant_parquet PRIVATE SEXTANT_VERSION="${PROJECT_VERSION}")
target_link_libraries(sextant_parquet PRIVATE system::parquet system::arrow)
set_target_properties(sextant_parquet PROPERTIES
  PREFIX "" OUTPUT_NAME parquet LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sextant)
