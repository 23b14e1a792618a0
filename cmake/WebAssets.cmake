# Embeds the scripts and styles of the HTML pages in the library.
function(sextant_embed_web_assets target)
  set(vendor ${PROJECT_SOURCE_DIR}/third_party/uplot)
  set(own ${PROJECT_SOURCE_DIR}/src/sextant/render/html/web)

  file(STRINGS ${vendor}/SHA256SUMS lines)
  foreach(line IN LISTS lines)
    string(REGEX MATCH "^([0-9a-f]+)  (.+)$" matched "${line}")
    file(SHA256 ${vendor}/${CMAKE_MATCH_2} actual)
    if(NOT actual STREQUAL CMAKE_MATCH_1)
      message(FATAL_ERROR "third_party/uplot/${CMAKE_MATCH_2} does not match its checksum")
    endif()
  endforeach()

  set(names chart_licence chart_script chart_style page_script charts_script page_style)
  set(paths ${vendor}/LICENSE ${vendor}/uPlot.iife.min.js ${vendor}/uPlot.min.css
            ${own}/page.js ${own}/charts.js ${own}/page.css)
  set(definitions "")
  foreach(name path IN ZIP_LISTS names paths)
    file(READ ${path} content)
    string(APPEND definitions "const std::string_view ${name} = R\"asset(${content})asset\";\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})

  set(source ${PROJECT_BINARY_DIR}/generated/web_assets.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT
       "#include \"sextant/render/html/assets.hpp\"\nnamespace sextant::render::assets {\n@definitions@}\n")
  target_sources(${target} PRIVATE ${source})
endfunction()
