#pragma once

#include <string>

#include "sextant/analysis/findings/finding.hpp"
#include "sextant/model/recorded_notes.hpp"

// How sites, paths and waits are put into sentences. All of it is safe to print.
namespace sextant::analysis {

/// " in transfer (ring.c:13)", or nothing. `word` is "in" or "from".
std::string at_site(const profile::CodeSite& site, std::string_view word = "in");
/// A long one loses its first folders.
std::string describe_path(std::string_view path);
/// "0,2-63"
std::string describe_ranks(std::vector<std::int64_t> ranks);
Place place_of(const profile::CodeSite& site, std::string path = {});

}  // namespace sextant::analysis
