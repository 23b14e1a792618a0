#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "sextant/scheduler/slurm/squeue/running.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    Diagnostics diagnostics;
    const Context context{diagnostics, 1, Zone::utc()};
    const RunningJobs running =
        squeue::read_running_jobs({reinterpret_cast<const char*>(data), size}, "|end", context);
    for (const RunningJob& job : running.jobs) {
        if (!job.run.raw_id || job.run.id_text().empty()) std::abort();
    }
    return 0;
}
