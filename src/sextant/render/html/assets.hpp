#pragma once

#include <string_view>

// The files of web/ and third_party/uplot, embedded by cmake/WebAssets.cmake.
namespace sextant::render::assets {

extern const std::string_view chart_licence;
extern const std::string_view chart_script;
extern const std::string_view chart_style;
extern const std::string_view page_script;
extern const std::string_view charts_script;
extern const std::string_view page_style;

}  // namespace sextant::render::assets
