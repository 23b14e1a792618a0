# find_package(Sextant) gives the target Sextant::Sextant.

if(NOT TARGET Sextant::Sextant)
  get_filename_component(_sextant_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
  add_library(Sextant::Sextant SHARED IMPORTED)
  set_target_properties(Sextant::Sextant PROPERTIES
    IMPORTED_LOCATION "${_sextant_prefix}/lib/libsextant.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_sextant_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_17)
  # A program loads only one C++ runtime, and the system's may be too old for the libraries carried along.
  if(EXISTS "${_sextant_prefix}/lib/sextant/lib/libstdc++.so.6")
    set_property(TARGET Sextant::Sextant PROPERTY INTERFACE_LINK_LIBRARIES
      "${_sextant_prefix}/lib/sextant/lib/libstdc++.so.6" "${_sextant_prefix}/lib/sextant/lib/libgcc_s.so.1")
  endif()
  unset(_sextant_prefix)
endif()
