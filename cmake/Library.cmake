# libsextant: the public interface of include/sextant over the private library.

file(GLOB api_sources CONFIGURE_DEPENDS src/sextant/api/*.cpp)
add_library(sextant_shared SHARED ${api_sources})
add_library(Sextant::Sextant ALIAS sextant_shared)
sextant_configure_target(sextant_shared)
target_include_directories(sextant_shared PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(sextant_shared PUBLIC cxx_std_17)
target_link_libraries(sextant_shared PRIVATE sextant_core)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(sextant_shared PRIVATE LINKER:--gc-sections LINKER:--version-script=${exports})
set_target_properties(sextant_shared PROPERTIES LINK_DEPENDS ${exports})

# A process has one libstdc++, and the host program has often loaded its own before us. So we link against an
# old one, and take only what that lacks from the compiler's archive, as Red Hat's toolsets do.
set(SEXTANT_OLD_LIBSTDCXX "$ENV{SEXTANT_OLD_LIBSTDCXX}" CACHE FILEPATH "The oldest libstdc++.so.6 that libsextant must load beside")
if(SEXTANT_OLD_LIBSTDCXX)
  target_link_options(sextant_shared PRIVATE -static-libstdc++)
  # As a flag, so that CMake does not put its folder on the run-time search path.
  target_link_libraries(sextant_shared PRIVATE -Wl,${SEXTANT_OLD_LIBSTDCXX})
endif()

# Structs may grow between minor releases, so a program is rebuilt for each.
set_target_properties(sextant_shared PROPERTIES
  OUTPUT_NAME sextant EXPORT_NAME Sextant LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
