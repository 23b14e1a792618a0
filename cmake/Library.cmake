# libsextant: the public interface of include/sextant over the private library.

file(GLOB api_sources CONFIGURE_DEPENDS src/sextant/api/*.cpp)
add_library(sextant_shared SHARED ${api_sources})
add_library(Sextant::Sextant ALIAS sextant_shared)
sextant_configure_target(sextant_shared)
target_include_directories(sextant_shared PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(sextant_shared PUBLIC cxx_std_17)
target_link_libraries(sextant_shared PRIVATE sextant_core)
target_link_options(sextant_shared PRIVATE LINKER:--gc-sections)
# Structs may grow between minor releases, so a program is rebuilt for each.
set_target_properties(sextant_shared PROPERTIES
  OUTPUT_NAME sextant EXPORT_NAME Sextant LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
