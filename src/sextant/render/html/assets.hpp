#pragma once

#include <string_view>

// The files of web/ and third_party/, embedded by cmake/WebAssets.cmake.
namespace sextant::render::assets {

extern const std::string_view chart_licence;
extern const std::string_view chart_script;
extern const std::string_view chart_style;
extern const std::string_view flame_licence;
extern const std::string_view d3_licence;
extern const std::string_view ease_licence;
extern const std::string_view flame_library;
extern const std::string_view selection_library;
extern const std::string_view flame_script;
extern const std::string_view page_script;
extern const std::string_view charts_script;
extern const std::string_view page_style;

}  // namespace sextant::render::assets
