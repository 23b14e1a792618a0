#pragma once

// A process's open descriptors, as /proc shows them.

#include "journal/records.hpp"
#include "recorder/system.hpp"

namespace sextant::recorder {

std::string descriptor_path(pid_t pid, Count number);

struct OpenFile {
    journal::Medium medium = journal::Medium::none;
    Count size = 0;
};

/// From what the kernel has cached: no file server is asked.
OpenFile describe_open_file(pid_t pid, Count number);

/// Whether a descriptor that links to this is of stored data, and not a device, a pipe or a file of the
/// kernel's.
bool is_data_path(std::string_view link);

}  // namespace sextant::recorder
