#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sextant::render {

/// The first few of many messages.
struct Messages {
    std::vector<std::string> first;
    std::size_t count = 0;

    void add(std::string_view message);
};

/// What a page was made from. Its reader sees neither the command nor its standard error.
struct Sources {
    std::vector<std::string> inputs;   ///< Files, "standard input" or "sacct".
    std::vector<std::string> filters;  ///< Each completes "Only jobs ...": "of user ann".
    Messages skipped;
    Messages warnings;
    Messages notes;
};

/// The inputs in a few lines: many files of one folder are counted.
std::vector<std::string> describe_inputs(std::vector<std::string> inputs);

}  // namespace sextant::render
