#pragma once

#include "sextant/datafile/linked_files.hpp"
#include "sextant/datafile/stat.hpp"

namespace sextant::datafile {

/// Visits every object once, and fills in all of the result but its events.
FileStats walk(LinkedFiles& files, const StatRequest& request, unsigned threads);

}  // namespace sextant::datafile
