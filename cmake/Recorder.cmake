# sextant-record, which `sextant record` becomes. It may run once for each rank, so it needs only the C library,
# and is optimised in every kind of build.

find_package(Threads REQUIRED)
file(GLOB_RECURSE recorder_files CONFIGURE_DEPENDS src/recorder/*.cpp)
list(FILTER recorder_files EXCLUDE REGEX "/probes/(python|stacks/profiler)/")
add_executable(sextant-record ${recorder_files})
sextant_configure_target(sextant-record)
set_source_files_properties(${recorder_files} PROPERTIES UNITY_GROUP recorder)
target_include_directories(sextant-record PRIVATE src)
target_compile_definitions(sextant-record PRIVATE SEXTANT_VERSION="${PROJECT_VERSION}")
target_compile_options(sextant-record PRIVATE -O2)
target_link_libraries(sextant-record PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(NOT SEXTANT_SANITIZE)
  target_link_options(sextant-record PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
endif()
add_dependencies(sextant sextant-record)
