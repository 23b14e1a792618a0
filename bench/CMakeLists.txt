# Each .cpp file here is one program: an input generator or a peer.
file(GLOB programs CONFIGURE_DEPENDS *.cpp)
add_custom_target(bench_programs)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  sextant_configure_target(${name})
  target_link_libraries(${name} PRIVATE sextant_core)
  add_dependencies(bench_programs ${name})
endforeach()

target_link_libraries(make_recording PRIVATE sextant_profiler)

# Packet tables are in HDF5's high-level library.
find_package(HDF5 QUIET COMPONENTS C HL)
target_link_libraries(make_profile PRIVATE ${HDF5_HL_LIBRARIES})
