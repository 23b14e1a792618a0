#pragma once

// The C library's functions that read, write or look up a file.

#include "recorder/probes/stacks/profiler/subject.hpp"

namespace sextant::recorder {

struct FileCall {
    enum class Names : std::uint8_t { descriptor, path };

    std::string_view function;
    std::string_view call;  ///< The same for its variants.
    journal::CallKind kind = journal::CallKind::metadata;
    Names names = Names::path;
};

/// That in which a stack ends; null if there is none.
const FileCall* file_call_in(const Path& path, Locations& locations);

/// Where the commonest begin in a process.
std::map<Count, const FileCall*> file_call_addresses(Subject& subject);

}  // namespace sextant::recorder
