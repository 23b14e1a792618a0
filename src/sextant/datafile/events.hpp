#pragma once

#include <optional>
#include <string>

#include "sextant/datafile/linked_files.hpp"
#include "sextant/datafile/stat.hpp"

namespace sextant::datafile {

/// Sets `stats.events` and adds the key findings, if the request names or the file has an event table.
/// Returns why that table could not be read, which is a finding too.
std::optional<std::string> analyse_events(LinkedFiles& files, const StatRequest& request,
                                          const Context& context, FileStats& stats);

}  // namespace sextant::datafile
