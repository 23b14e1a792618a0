#pragma once

#include <string>

#include "sextant/datafile/model.hpp"
#include "sextant/render/html/sources.hpp"

namespace sextant::render {

/// What `stat` found in one file, as a self-contained page.
std::string stat_page(const datafile::FileStats& stats, Sources sources);

}  // namespace sextant::render
