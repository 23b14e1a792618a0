# The Python module, and the parts that only the wheel has. packaging/wheel/ puts the wheel together.

# The module looks for libsextant above itself, so with this link it runs from the build tree.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/sextant ${PROJECT_BINARY_DIR}/python/sextant SYMBOLIC)

set(SEXTANT_PYTHON_DIR lib/sextant/python CACHE STRING "Where under the prefix the Python module is installed")
install(DIRECTORY python/sextant DESTINATION ${SEXTANT_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)

find_program(SEXTANT_PATCHELF patchelf)

add_executable(sextant_launcher EXCLUDE_FROM_ALL packaging/wheel/launcher.c)
target_link_libraries(sextant_launcher PRIVATE sextant_shared)
target_link_options(sextant_launcher PRIVATE LINKER:--allow-shlib-undefined)
# Its copies in libexec/sextant are the main program and the drop-ins.
set_target_properties(sextant_launcher PROPERTIES
  LINKER_LANGUAGE C RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/wheel
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/lib")

add_library(sextant_no_network SHARED EXCLUDE_FROM_ALL packaging/wheel/no_network.c)
target_link_options(sextant_no_network PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/packaging/wheel/no_network.map)
set_target_properties(sextant_no_network PROPERTIES
  OUTPUT_NAME no-network C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/wheel)

add_custom_target(wheel_parts DEPENDS sextant_launcher sextant_no_network sextant)
