#pragma once

#include "recorder/process.hpp"

namespace sextant::recorder {

/// Leaves `usage` as it is if the file cannot be read, as for a set-uid program.
void read_io(ProcFile& file, Usage& usage);

/// One of the recorder's processes that reap the job's, as the sampler sees it.
class Reaper {
public:
    explicit Reaper(pid_t pid);

    /// What the children that it has reaped used.
    Usage read();
    ProcFile& children() { return children_; }

private:
    ProcFile stat_, io_, own_io_, children_;
};

}  // namespace sextant::recorder
