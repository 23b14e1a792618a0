#pragma once

#include <string>
#include <vector>

namespace sextant::input {

struct ComparedArguments {
    std::vector<std::string> runs;
    std::vector<std::string> places;  ///< To search for all of them.
};

/// Reads "A B [C...] [INPUT...]". After the first two, an id is a run. So is a file or folder of one further
/// job, where A and B are of its kind: recordings or profiles, or records alone.
ComparedArguments split_runs_from_places(const std::vector<std::string>& arguments);

}  // namespace sextant::input
