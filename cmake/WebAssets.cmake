# Embeds the scripts and styles of the HTML pages in the library.
function(sextant_embed_web_assets target)
  set(uplot ${PROJECT_SOURCE_DIR}/third_party/uplot)
  set(flame ${PROJECT_SOURCE_DIR}/third_party/d3-flame-graph)
  set(own ${PROJECT_SOURCE_DIR}/src/sextant/render/html/web)

  foreach(vendor ${uplot} ${flame})
    file(STRINGS ${vendor}/SHA256SUMS lines)
    foreach(line IN LISTS lines)
      string(REGEX MATCH "^([0-9a-f]+)  (.+)$" matched "${line}")
      file(SHA256 ${vendor}/${CMAKE_MATCH_2} actual)
      if(NOT actual STREQUAL CMAKE_MATCH_1)
        message(FATAL_ERROR "${vendor}/${CMAKE_MATCH_2} does not match its checksum")
      endif()
    endforeach()
  endforeach()

  set(names chart_licence chart_script chart_style
            flame_licence d3_licence ease_licence flame_library selection_library
            page_script charts_script flame_script page_style)
  set(paths ${uplot}/LICENSE ${uplot}/uPlot.iife.min.js ${uplot}/uPlot.min.css
            ${flame}/LICENSE ${flame}/LICENSE-d3 ${flame}/LICENSE-d3-ease
            ${flame}/d3-flamegraph.min.js ${flame}/d3-selection.min.js
            ${own}/page.js ${own}/charts.js ${own}/flame.js ${own}/page.css)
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
