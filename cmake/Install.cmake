# What `cmake --install` puts under a prefix. The tree may be moved afterwards: every path in it is relative.

include(CMakePackageConfigHelpers)

option(SEXTANT_BUNDLE_LIBRARIES "Install copies of the libraries that do not come from the system's folders" ON)

set(installed_binaries libexec/sextant/sextant-main bin/sextant-stacks)
install(TARGETS sextant-main RUNTIME DESTINATION libexec/sextant)
install(TARGETS sextant sextant-record sextant-stacks RUNTIME DESTINATION bin)
if(TARGET sextant_parquet)
  install(TARGETS sextant_parquet LIBRARY DESTINATION lib/sextant)
  list(APPEND installed_binaries lib/sextant/parquet.so)
endif()

if(TARGET sextant_shared)
  install(TARGETS sextant_shared LIBRARY DESTINATION lib)
  install(DIRECTORY include/sextant DESTINATION include)
  write_basic_package_version_file(SextantConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES cmake/SextantConfig.cmake ${PROJECT_BINARY_DIR}/SextantConfigVersion.cmake DESTINATION lib/cmake/Sextant)
  list(APPEND installed_binaries lib/libsextant.so.${PROJECT_VERSION})
endif()

install(FILES LICENSE DESTINATION share/doc/sextant)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/sextant OPTIONAL)
install(DIRECTORY docs examples DESTINATION share/doc/sextant)
install(DIRECTORY third_party/ DESTINATION share/doc/sextant/licenses FILES_MATCHING PATTERN "LICENSE*")

# FinishInstall.cmake rewrites each search path in place; this makes room for the longest.
# CMake's own way is to pad the path with empty entries, which would search the working folder for libraries.
foreach(target sextant-main sextant-stacks sextant_parquet sextant_shared)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES
      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../../lib/sextant/lib" INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()

# sextant-stacks starts in the job's environment. Unlike RUNPATH, RPATH is not overridden by its LD_LIBRARY_PATH.
# It also serves libdw, whose own libraries lie beside zlib.
target_link_options(sextant-stacks PRIVATE LINKER:--disable-new-dtags)
target_link_libraries(sextant-stacks PRIVATE system::z)
# CMake leaves out a library's folder that lies in the checkout, as libdw's does after scripts/setup.sh.
get_filename_component(dw_folder ${dw_LIBRARY} DIRECTORY)
if(NOT dw_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  set_property(TARGET sextant-stacks APPEND PROPERTY INSTALL_RPATH ${dw_folder})
endif()

configure_file(cmake/FinishInstall.cmake.in FinishInstall.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/FinishInstall.cmake)
