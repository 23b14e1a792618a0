#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sextant/import/recording/journal_file.hpp"

namespace sextant::recording {

/// How one recorder closed its part of a journal. Both are payloads.
struct Closing {
    std::uint32_t writer = 0;
    std::string summary;
    std::string end;
};

/// In the order of the file. Empty unless their summaries account for every byte of it.
std::vector<Closing> closings_of(const JournalFile& file);

}  // namespace sextant::recording
